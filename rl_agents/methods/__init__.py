"""The built-in agents, each declared once as a Learner: its name, rule, defaults and options."""
