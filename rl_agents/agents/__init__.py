"""The agents: rules, given SB3's interface."""
