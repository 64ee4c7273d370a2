"""The loops that feed a rule: sampling a known MDP, stepping any env, or reading a log."""
