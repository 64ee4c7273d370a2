"""Sutton and Barto, figure 7.2: on the 19-state walk, n-step TD does best with a middling n."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents.plots.style import legend_below, line_style, panels
from rl_agents.reproduce.checks import Reproduction, less

N_STEPS = (1, 2, 4, 8, 16, 64)
ALPHAS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)
RUNS = 50


def reproduce() -> Reproduction:
    env = rl_envs.make("Course/RandomWalk-v0", length=19, left_reward=-1)
    truth = rl_agents.solve(env).values

    def mean_error(n: int, alpha: float, seed: int) -> float:
        agent = rl_agents.make_learner("td", env, seed, n_steps=n, learning_rate=alpha)
        run, errors = agent.start(episodes=10), []
        while not run.finished:
            run.advance(episodes=1)
            errors.append(np.sqrt(np.mean((rl_agents.state_values(agent) - truth)[1:-1] ** 2)))
        return float(np.mean(errors))

    errors = np.array([[[mean_error(n, a, seed) for seed in range(RUNS)] for a in ALPHAS] for n in N_STEPS])
    best = {n: by_alpha[by_alpha.mean(axis=1).argmin()] for n, by_alpha in zip(N_STEPS, errors, strict=True)}
    checks = [less(f"error at the best α: n = 4, n = {n}", best[4], best[n]) for n in (1, 64)]
    figure, [[axes]] = panels()
    for index, n in enumerate(N_STEPS):
        axes.plot(ALPHAS, errors[index].mean(axis=1), label=f"n = {n}", **line_style(index))
    axes.set(xlabel="α", ylabel="RMS error over the first 10 episodes", ylim=(0.25, 0.55))
    legend_below(figure, [axes])
    return checks, figure
