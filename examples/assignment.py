"""Blackjack and a discretised CartPole, each by value iteration, policy iteration, SARSA and Q-learning.

`python assignment.py` prints the results, and writes its figures into the current folder.
"""

import gymnasium as gym
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import rl_agents
import rl_envs

LEARNERS = ["sarsa", "q-learning"]


def blackjack():
    return gym.make("Blackjack-v1")


def cartpole():
    return rl_envs.discretize(gym.make("CartPole-v1"))


def study(world, model, gamma, episodes, settings):
    name = world.__name__

    planned = [rl_agents.value_iteration(model, gamma), rl_agents.policy_iteration(model, gamma)]
    rl_agents.plot_convergence(planned, f"{name}-convergence.png")
    for solution in planned:
        mean, spread = evaluate_policy(solution, Monitor(world()), episodes)
        print(
            f"\n{name}: {solution.summary()}\nReturn in play: {mean:.3f} ± {2 * spread / episodes**0.5:.3f}"
        )
        solution.plot(f"{name}-{solution.method}.png")

    settings = {**settings, "gamma": gamma}
    results = rl_agents.compare(LEARNERS, world, **settings)
    print(results)
    results.plot("overview", f"{name}-learning.png")
    if not model.exact:
        # The maps need a model. The curves do without it, since its V* is far below what play earns.
        results = rl_agents.compare(LEARNERS, world, model=model, **settings | {"seeds": 1, "evaluations": 1})
    results.plot("maps", f"{name}-maps.png")

    swept = rl_agents.compare(LEARNERS, world, grid={"learning_rate": [0.01, 0.1, 0.5]}, **settings)
    print(swept)
    swept.plot("sweep", f"{name}-sweep.png")


def main(hands=20_000, samples=100, steps=200_000, seeds=5, **others):
    settings = {"steps": steps, "seeds": seeds, **others}  # for `compare`
    study(blackjack, rl_envs.tabulate(blackjack()), 1.0, hands, settings)
    # CartPole's state is continuous, so the model of its bins can only be estimated.
    study(cartpole, rl_envs.tabulate(cartpole(), samples=samples), 0.99, 20, settings)


if __name__ == "__main__":
    main()
