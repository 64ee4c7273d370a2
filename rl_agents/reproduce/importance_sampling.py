"""Sutton and Barto, figure 5.3: weighted importance sampling beats the ordinary kind at first."""

import numpy as np

import rl_agents
from rl_agents.plots.style import line_style, panels
from rl_agents.reproduce.blackjack import HIT, STICK, Hand, blackjack_from
from rl_agents.reproduce.checks import Reproduction, exactly, less, mean_is

SOFT_13_AGAINST_2 = Hand(13, 2, 1)
EPISODES = np.unique(np.logspace(0, 4, 13).round().astype(int))
RUNS = 1000  # a rare huge ratio dominates the ordinary kind's error, so it takes many


def reproduce() -> Reproduction:
    mdp = blackjack_from({SOFT_13_AGAINST_2: 1})
    start = mdp.state_index(SOFT_13_AGAINST_2)
    stick_on_20 = [STICK if hand[0] >= 20 else HIT for hand in mdp.states]
    truth = rl_agents.start_value(mdp, stick_on_20)

    def estimates(weighted: bool, seed: int) -> list[float]:
        settings = {"target_policy": stick_on_20, "behaviour_policy": "uniform", "weighted": weighted}
        agent = rl_agents.make_learner("direct-evaluation", mdp, seed, **settings)
        run, found = agent.start(episodes=int(EPISODES[-1])), []
        for more in np.diff(EPISODES, prepend=0).tolist():
            run.advance(episodes=more)
            found.append(rl_agents.state_values(agent)[start])
        return found

    weighted, ordinary = (np.array([estimates(kind, seed) for seed in range(RUNS)]) for kind in (True, False))
    errors = {"weighted": (weighted - truth) ** 2, "ordinary": (ordinary - truth) ** 2}
    early = [each[:, EPISODES <= 10].mean(axis=1) for each in errors.values()]
    checks = [
        exactly("the true value", truth, "-0.2772"),
        mean_is("ordinary, after 10,000 episodes", ordinary[:, -1], "-0.2772"),
        less("squared error in the first ten episodes: weighted, ordinary", *early),
    ]
    figure, [[axes]] = panels()
    for index, (label, squared) in enumerate(errors.items()):
        axes.plot(EPISODES, squared.mean(axis=0), label=f"{label} importance sampling", **line_style(index))
    axes.set(xscale="log", xlabel="episodes", ylabel=f"mean squared error over {RUNS:,} runs")
    axes.legend()
    return checks, figure
