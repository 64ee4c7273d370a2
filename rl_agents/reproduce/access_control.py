"""Sutton and Barto, figure 10.5: differential SARSA learns whom to turn away from ten servers."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents import EpsilonGreedy
from rl_agents.plots.style import line_style, panels
from rl_agents.reproduce.checks import Reproduction, about, exactly

PRIORITIES = (1, 2, 4, 8)


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/AccessControl-v0", max_episode_steps=-1)
    best = rl_agents.solve(env, criterion="average")
    accepts = best.policy.reshape(4, 11) == best.mdp.action_index("accept")  # [priority, free servers]
    settings = {"learning_rate": 0.01, "gain_learning_rate": 0.01, "exploration": EpsilonGreedy(0.1)}
    agents = [
        rl_agents.make_learner("differential-sarsa", env, n, **settings).learn(2_000_000) for n in range(5)
    ]
    gains = [rl_agents.policy_gain(env, rl_agents.greedy_policy(agent)) for agent in agents]
    checks = [
        exactly("the optimal gain", best.gain, "2.747642"),
        exactly("states in which priority 1 is served", accepts[0].sum(), "0"),
        exactly("the free servers that priority 2 needs", accepts[1].argmax(), "4"),
        about("differential SARSA: its greedy policy's gain", float(np.mean(gains)), "2.75", 0.05),
    ]
    figure, [[policy], [values]] = panels(2, 1, (6.4, 2.8))
    learned = rl_agents.greedy_policy(agents[0]).reshape(4, 11) == best.mdp.action_index("accept")
    policy.imshow(learned[:, 1:], cmap="Blues", vmax=1.5, aspect="auto", extent=(0.5, 10.5, 3.5, -0.5))
    policy.set(
        title="the learned policy: blue accepts", ylabel="priority", yticks=range(4), xlim=(-0.5, 10.5)
    )
    policy.set_yticklabels(PRIORITIES)
    policy.grid(False)
    for index, row in enumerate(rl_agents.state_values(agents[0]).reshape(4, 11)):
        values.plot(row, label=f"priority {PRIORITIES[index]}", **line_style(index))
    values.set(xlabel="free servers", ylabel="differential value", xlim=policy.get_xlim())
    values.annotate("seldom met,\nso still near 0", (9, -5), ha="center")
    values.legend()
    return checks, figure
