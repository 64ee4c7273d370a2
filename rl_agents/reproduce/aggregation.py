"""Sutton and Barto, figure 9.1: ten groups of states give a staircase on the 1,000-state walk."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents import StateAggregation
from rl_agents.plots.style import line_style, panels
from rl_agents.reproduce.checks import Reproduction, about, exactly


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/RandomWalk-v0", length=1000, jump=100, left_reward=-1)
    groups = (np.arange(1002) - 1).clip(0, 999) // 100  # the two ends are states too
    features = {"features": StateAggregation(groups.tolist())}
    agent = rl_agents.make_learner(
        "direct-evaluation", env, 0, policy="LinearPolicy", policy_kwargs=features, learning_rate=2e-5
    ).learn(episodes=100_000)
    walk = slice(1, -1)
    learned, truth = rl_agents.state_values(agent)[walk], rl_agents.solve(env).values[walk]
    visits = agent.rule.visits[walk, 0]
    # Each step should lie at its group's mean value, with the states weighted by how often they are visited.
    best = np.bincount(groups[walk], visits * truth) / np.bincount(groups[walk], visits)
    furthest = abs(learned[::100] - best).max()
    checks = [
        exactly("steps in the staircase", len(np.unique(learned)), "10"),
        about("the furthest that a step is from its group's mean", furthest, "0.00", 0.05),
    ]
    figure, [[axes]] = panels()
    states = np.arange(1, 1001)
    axes.fill_between(
        states, -1, -1 + visits / visits.max(), color="#dddddd", label="visits, on a scale of their own"
    )
    axes.plot(states, truth, label="true value", **line_style(4))
    axes.plot(states, learned, label="learned value", **line_style(0))
    axes.set(xlabel="state", ylabel="value", ylim=(-1, 1))
    axes.legend()
    return checks, figure
