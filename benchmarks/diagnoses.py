"""`python -m benchmarks.diagnoses`: how often `diagnose` names the way in which a run was spoiled.

The worlds are random lakes and grids that the checks were not developed on. A spoiled run counts if it ends
well short. Its first finding's advice is then followed, by the settings that the advice has in backticks.
"""

import re
from collections import Counter

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import rl_envs
from rl_agents import EpsilonGreedy, LinearDecay, diagnose, make_learner
from rl_agents.training.settings_text import parse_settings

WORLDS_OF_EACH_KIND = 10


class FirstOfTheBest:
    """Q-learning as it is often first written: `max` gives the first of several best actions."""

    def __init__(self, n_states, n_actions, gamma, rng):
        self.q, self.gamma, self.rng = [[0.0] * n_actions for _ in range(n_states)], gamma, rng
        self.alpha, self.epsilon = 0.5, 0.1

    def best(self, state, actions):
        return max(actions, key=self.q[state].__getitem__)

    def act(self, state, actions):
        explores = self.rng.random() < self.epsilon
        return actions[int(self.rng.random() * len(actions))] if explores else self.best(state, actions)

    def update(self, step):
        future = 0 if step.terminated else max(self.q[step.next_state])
        row = self.q[step.state]
        row[step.action] += self.alpha * (step.reward + self.gamma * future - row[step.action])

    def q_value(self, state, action):
        return self.q[state][action]


class AnyOfTheBest(FirstOfTheBest):
    def best(self, state, actions):
        most = max(self.q[state][action] for action in actions)
        ties = [action for action in actions if self.q[state][action] == most]
        return ties[int(self.rng.random() * len(ties))]


def lake(seed, size=5, slippery=True):
    return "FrozenLake-v1", {"desc": generate_random_map(size, 0.85, seed), "is_slippery": slippery}


def grid(seed, size=9, **options):
    """Scattered walls, with the top row and the last column kept free so that there is a way."""
    rng = np.random.default_rng(seed)
    cells = np.where(rng.random((size, size)) < 0.2, "#", ".").astype(object)
    cells[0], cells[:, -1], cells[0, 0], cells[-1, -1] = ".", ".", "S", "+1"
    return "dyna-maze", {"map": cells.tolist(), "gamma": 0.97, **options}


def costly_grid(seed):
    return grid(seed, step_reward=-1, gamma=1)


def lure(seed):
    """A small prize beside the start, and a large one some way off."""
    name, options = grid(seed, size=4 + seed % 2)
    options["map"][1][0], options["map"][-1][-1] = "+1", "+10"
    return name, options | {"slip": 0.1}


def ledge(seed):
    row = ["."] * (8 + seed)
    return "cliff", {"map": [row] * (2 + seed % 3) + [["S", *["C"] * (len(row) - 2), "G"]]}


def epsilon(start, end=None, fraction=1.0):
    return {"exploration": EpsilonGreedy(LinearDecay(start, start if end is None else end, fraction))}


def alpha(value):
    return {"learning_rate": LinearDecay(value, value)}


ONE_FEATURE = {"policy_kwargs": {"features": lambda state: [1.0]}}
SPOILED = [  # the finding that is due, agent, world, steps, settings
    ("no-reward-seen", "q-learning", lambda n: ("deep-sea", {"size": 17 + n, "world_seed": n}), 100_000, {}),
    ("optimal-path-neglected", "dyna-q", lure, 20_000, epsilon(0.03)),
    ("ties-go-one-way", FirstOfTheBest, lambda n: grid(n, size=6), 10_000, {}),
    ("too-little-exploration", "q-learning", lure, 300_000, epsilon(0.02)),
    ("exploration-stopped-early", "q-learning", lure, 300_000, epsilon(1, 0, 0.0005)),
    ("exploration-never-fell", "sarsa", lake, 300_000, epsilon(0.95)),
    ("step-size-too-large", "q-learning", lake, 300_000, alpha(0.95)),
    ("step-size-too-large", "sarsa", lake, 300_000, alpha(0.9)),
    ("step-size-too-small", "q-learning", costly_grid, 100_000, alpha(0.002)),
    ("values-still-moving", "q-learning", costly_grid, 3000, alpha(0.3)),
    ("time-limit-hides-goal", "q-learning", lambda n: grid(n, max_episode_steps=12 + n), 100_000, {}),
    ("features-too-coarse", "linear-q", lambda n: grid(n, size=5), 50_000, ONE_FEATURE),
    ("right-for-an-explorer", "sarsa", ledge, 200_000, epsilon(0.1)),
]
GOOD = [(agent, world) for agent in ("q-learning", "model-based") for world in (lake, grid, lure, ledge)]


def run(agent, world, steps, settings, seed):
    name, options = world
    return diagnose(make_learner(agent, rl_envs.make(name, **options), seed, **settings).learn(steps))


def following(finding, agent, world, steps, settings, seed):
    quoted = re.findall("`(.*?)`", finding.advice)
    changes = parse_settings([text for text in quoted if "=" in text])
    agent = next((text for text in quoted if "=" not in text), agent)
    agent = AnyOfTheBest if finding.name == "ties-go-one-way" else agent
    if "max_episode_steps" in changes:
        world = world[0], world[1] | {"max_episode_steps": changes.pop("max_episode_steps")}
    return run(agent, world, changes.pop("steps", steps), settings | changes, seed)


def main():
    total = Counter()
    print("| Spoiled by | Runs well short | Named | The advice helps |\n|---|---|---|---|")
    for cause, agent, make_world, steps, settings in SPOILED:
        count = Counter()
        for seed in range(WORLDS_OF_EACH_KIND):
            job = agent, make_world(seed), steps, settings, seed
            if (found := run(*job)).falls_short:
                count["short"] += 1
                count["named"] += cause in [finding.name for finding in found.findings]
                count["helped"] += any(following(f, *job).value > found.value for f in found.findings[:1])
        print(f"| {cause} | {count['short']} | {count['named']} | {count['helped']} |", flush=True)
        total += count
    print(f"| All | {total['short']} | {total['named']} | {total['helped']} |")
    runs = [run(agent, world(n), 1_000_000, {}, n) for agent, world in GOOD for n in range(5)]
    good = [found for found in runs if found.optimum - found.value <= 0.05 * abs(found.optimum)]
    print(
        f"\nOf {len(good)} runs within 5% of V*, {sum(bool(found.findings) for found in good)} had a finding."
    )


if __name__ == "__main__":
    main()
