"""How often `off_policy_value`'s 95% interval holds the exact value: `python -m benchmarks.off_policy`."""

import numpy as np

import rl_agents
import rl_envs
from rl_agents.methods.off_policy_value import METHODS, off_policy_value

LOGS = 200
# A world, the episodes in a log, and the share of random actions in the behaviour and in the target.
CASES = [
    ("grid-ae", 100, 1.0, 0.0),
    ("grid-ae", 30, 0.5, 0.2),
    ("book", 300, 0.6, 0.1),
    ("icy-spider", 3000, 1.0, 0.2),
    ("icy-spider", 500, 0.4, 0.0),
    ("FrozenLake-v1", 1000, 0.3, 0.0),
]


def mostly_optimal(mdp: rl_envs.MDP, epsilon: float) -> np.ndarray:
    best = np.eye(mdp.n_actions)[rl_agents.solve(mdp).policy]
    return (1 - epsilon) * best + epsilon * mdp.legal / mdp.legal.sum(axis=1, keepdims=True)


def sample_log(mdp: rl_envs.MDP, policy: np.ndarray, episodes: int, seed: int) -> rl_agents.Episodes:
    """Whole episodes, all played side by side."""
    rng, rows = np.random.default_rng(seed), []
    episode, state = np.arange(episodes), rng.choice(mdp.n_states, episodes, p=mdp.start)
    running = np.cumsum(mdp.probability)  # each pair's outcomes add exactly 1
    while episode.size:
        action = (rng.random((state.size, 1)) > policy[state].cumsum(axis=1)[:, :-1]).sum(axis=1)
        first = mdp.offsets[state * mdp.n_actions + action]
        outcome = running.searchsorted(running[first] - mdp.probability[first] + rng.random(state.size))
        ended = mdp.terminated[outcome]
        following = np.where(ended, -1, mdp.next_state[outcome].astype(int))
        rows.append((episode, state, action, following, mdp.reward[outcome], ended, policy[state, action]))
        episode, state = episode[~ended], following[~ended]
    order, *columns = map(np.concatenate, zip(*rows, strict=True))
    *steps, probability = (column[np.argsort(order, kind="stable")] for column in columns)
    return rl_agents.Episodes(mdp.state_names, mdp.action_names, *steps, probability=probability)


def main() -> None:
    print("| World | Episodes | Method | Refused | Held the true value | Median width |\n" + "|---" * 6 + "|")
    for name, episodes, behaviour_epsilon, target_epsilon in CASES:
        env = rl_envs.make(name)
        mdp = rl_envs.MDP.from_env(env)
        behaviour, target = mostly_optimal(mdp, behaviour_epsilon), mostly_optimal(mdp, target_epsilon)
        truth, found = rl_agents.start_value(mdp, target), {method: [] for method in METHODS}
        for seed in range(LOGS):
            log = sample_log(mdp, behaviour, episodes, seed)
            for method in METHODS:
                try:
                    estimate = off_policy_value(log, target, env, method=method)
                except ValueError:
                    continue
                found[method].append((estimate.low, estimate.high))
        for method, intervals in found.items():
            low, high = np.reshape(intervals, (-1, 2)).T
            held, width = np.mean((low <= truth) & (truth <= high)), np.median(high - low)
            refused = 1 - len(intervals) / LOGS
            print(
                f"| {name} | {episodes} | {method} | {refused:.0%} | {held:.1%} | {width:.3g} |", flush=True
            )


if __name__ == "__main__":
    main()
