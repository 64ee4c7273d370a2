"""Sutton and Barto, example 6.6: Q-learning walks the cliff's edge, and falls more often than SARSA."""

import rl_agents
from rl_agents import EpsilonGreedy
from rl_agents.reproduce.checks import Reproduction, less, mean_is

# The mean return over episodes 401 to 500, and its standard deviation across runs.
REFERENCES = {"sarsa": ("-27.6", 6.7), "q-learning": ("-50.9", 8.5), "expected-sarsa": ("-20.5", 2.0)}


def reproduce() -> Reproduction:
    results = rl_agents.compare(
        list(REFERENCES),
        "Course/Cliff-v0",
        seeds=200,
        episodes=500,
        params={"learning_rate": 0.5, "exploration": EpsilonGreedy(0.1)},
        env_options={"max_episode_steps": -1},
    )
    late = {agent: results.values("episode_return", agent)[:, 80:].mean(axis=1) for agent in REFERENCES}
    checks = [mean_is(f"{agent}: episodes 401 to 500", late[agent], *REFERENCES[agent]) for agent in late]
    checks.append(less("Q-learning earns less than SARSA", late["q-learning"], late["sarsa"]))
    figure = results.plot("episode_return")
    figure.axes[0].set_ylim(-100, 0)
    return checks, figure
