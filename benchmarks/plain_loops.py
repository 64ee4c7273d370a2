"""The loops that a student would write with NumPy, as yardsticks. α = ε = 0.1 and γ = 0.99 throughout."""

import numpy as np

ALPHA, EPSILON, GAMMA = 0.1, 0.1, 0.99


def epsilon_greedy(values, rng):
    return int(rng.integers(len(values))) if rng.random() < EPSILON else int(np.argmax(values))


def softmax(preferences):
    weights = np.exp(preferences - preferences.max())
    return weights / weights.sum()


def play(env, steps, choose):
    """Yields (state, action, reward, next state, terminated, episode over)."""
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        action = choose(state)
        next_state, reward, terminated, truncated, _ = env.step(action)
        yield state, action, reward, next_state, terminated, terminated or truncated
        state = env.reset()[0] if terminated or truncated else next_state


def table(env):
    return np.zeros((env.observation_space.n, env.action_space.n)), np.random.default_rng(0)


def q_learning(env, steps):
    q, rng = table(env)
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        action = epsilon_greedy(q[state], rng)
        next_state, reward, terminated, truncated, _ = env.step(action)
        q[state, action] += ALPHA * (
            reward + GAMMA * (not terminated) * q[next_state].max() - q[state, action]
        )
        state = env.reset()[0] if terminated or truncated else next_state


def dyna_q(env, steps, planning_steps=10):
    q, rng = table(env)
    seen, pairs = {}, []
    for s, a, r, t, terminated, _ in play(env, steps, lambda state: epsilon_greedy(q[state], rng)):
        q[s, a] += ALPHA * (r + GAMMA * (not terminated) * q[t].max() - q[s, a])
        if (s, a) not in seen:
            pairs.append((s, a))
        seen.setdefault((s, a), []).append((r, t, terminated))
        for _ in range(planning_steps):
            s, a = pairs[rng.integers(len(pairs))]
            r, t, terminated = seen[s, a][rng.integers(len(seen[s, a]))]
            q[s, a] += ALPHA * (r + GAMMA * (not terminated) * q[t].max() - q[s, a])


def sarsa_lambda(env, steps, trace_decay=0.9):
    q, rng = table(env)
    traces, committed = np.zeros_like(q), []

    def choose(state):
        return committed.pop() if committed else epsilon_greedy(q[state], rng)

    for s, a, r, t, terminated, over in play(env, steps, choose):
        following = epsilon_greedy(q[t], rng)
        traces[s, a] += 1
        q += ALPHA * (r + GAMMA * (not terminated) * q[t, following] - q[s, a]) * traces
        traces *= 0 if over else GAMMA * trace_decay
        if not over:
            committed.append(following)


def td_lambda(env, steps, trace_decay=0.9):
    q, rng = table(env)
    values, traces = np.zeros(len(q)), np.zeros(len(q))
    for s, _, r, t, terminated, over in play(env, steps, lambda state: int(rng.integers(q.shape[1]))):
        traces[s] += 1
        values += ALPHA * (r + GAMMA * (not terminated) * values[t] - values[s]) * traces
        traces *= 0 if over else GAMMA * trace_decay


def linear_q(env, steps, features):
    """`features[state]` is a dense vector."""
    weights, rng = np.zeros((env.action_space.n, features.shape[1])), np.random.default_rng(0)
    for s, a, r, t, terminated, _ in play(
        env, steps, lambda state: epsilon_greedy(weights @ features[state], rng)
    ):
        target = r + GAMMA * (not terminated) * (weights @ features[t]).max()
        weights[a] += ALPHA / 4 * (target - weights[a] @ features[s]) * features[s]


def actor_critic(env, steps):
    theta, rng = table(env)
    values, discount = np.zeros(len(theta)), 1.0
    for s, a, r, t, terminated, over in play(env, steps, lambda state: draw(theta[state], rng)):
        error = r + GAMMA * (not terminated) * values[t] - values[s]
        values[s] += ALPHA * error
        theta[s] += ALPHA * discount * error * score(theta[s], a)
        discount = 1.0 if over else discount * GAMMA


def reinforce(env, steps):
    theta, rng = table(env)
    values, episode = np.zeros(len(theta)), []
    for s, a, r, _, _, over in play(env, steps, lambda state: draw(theta[state], rng)):
        episode.append((s, a, r))
        following = 0.0
        while over and episode:
            s, a, r = episode.pop()
            following = r + GAMMA * following
            error = following - values[s]
            values[s] += ALPHA * error
            theta[s] += ALPHA * GAMMA ** len(episode) * error * score(theta[s], a)


def draw(preferences, rng):
    return int(softmax(preferences).cumsum()[:-1].searchsorted(rng.random()))


def score(preferences, action):
    gradient = -softmax(preferences)
    gradient[action] += 1
    return gradient
