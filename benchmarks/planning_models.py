"""Kinds of model from operations research, economics and reinforcement learning, as arrays.

Each is in the form that QuantEcon takes: a row of P and a reward for each legal (state, action) pair.
The solver's methods and constants were chosen on these, in these sizes and others.
"""

import importlib.metadata
from functools import partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from scipy import sparse, stats

import rl_envs
from rl_envs import MDP


class Arrays(NamedTuple):
    P: sparse.csr_matrix | np.ndarray  # [pair, next state]
    R: np.ndarray
    state: np.ndarray
    action: np.ndarray
    gamma: float
    horizon: int | None = None


def arrays(next_state, chance, reward, gamma, legal=True, horizon=None) -> Arrays:
    """From outcomes [s, a, k] and rewards [s, a], each of which may be broadcast."""
    next_state, chance = np.broadcast_arrays(next_state, chance)
    shape = next_state.shape[:2]
    state, action = np.nonzero(np.broadcast_to(legal, shape))
    rows = np.arange(len(state)).repeat(next_state.shape[2])
    entries = chance[state, action].ravel(), (rows, next_state[state, action].ravel())
    P = sparse.csr_matrix(entries, (len(state), shape[0]), dtype=float)
    P.eliminate_zeros()
    P = _as_people_hold_it(P)
    return Arrays(
        P, np.broadcast_to(reward, shape)[state, action].astype(float), state, action, gamma, horizon
    )


def _as_people_hold_it(P):
    """A matrix that is mostly full is dense, which is also the faster form for QuantEcon."""
    return P.toarray() if P.nnz > np.prod(P.shape) / 2 else P


def from_mdp(mdp: MDP, gamma: float) -> Arrays:
    """Where episodes can end, an added state absorbs them."""
    n, pairs = mdp.n_states, np.flatnonzero(mdp.legal)
    rows = np.append(pairs.searchsorted(mdp.pair), pairs.size)
    columns = np.append(np.where(mdp.terminated, n, mdp.next_state), n)
    P = sparse.csr_matrix((np.append(mdp.probability, 1), (rows, columns)), (pairs.size + 1, n + 1))
    R = np.bincount(rows, np.append(mdp.probability * mdp.reward, 0))
    state, action = np.divmod(np.append(pairs, mdp.legal.size), mdp.n_actions)
    if mdp.terminated.any():
        return Arrays(P, R, state, action, gamma)
    return Arrays(_as_people_hold_it(P[:-1, :-1]), R[:-1], state[:-1], action[:-1], gamma)


def poisson(mean, count):
    """The chances of 0 to `count` − 1, with the tail on the last."""
    return np.append(stats.poisson.pmf(np.arange(count - 1), mean), stats.poisson.sf(count - 2, mean))


def autoregression(count, persistence):
    """[i, j]: Tauchen's chain for an AR(1) process, and its levels in standard deviations."""
    levels = np.linspace(-3, 3, count)
    edges = np.concatenate([[-np.inf], (levels[1:] + levels[:-1]) / 2, [np.inf]])
    return np.diff(stats.norm.cdf(edges, persistence * levels[:, None], (1 - persistence**2) ** 0.5)), levels


def inventory(levels, orders, demands, gamma):
    """Lost sales, with a fixed cost for each order (Scarf)."""
    stock, order, demand = np.ogrid[:levels, :orders, :demands]
    held, chance = np.minimum(stock + order, levels - 1), poisson(demands / 2, demands)
    left = np.maximum(held - demand, 0)
    reward = (4 * (held - left) - 0.1 * left) @ chance - (2 * order + 5 * (order > 0))[..., 0]
    return arrays(left, chance, reward, gamma, (stock + order < levels)[..., 0])


def two_queues(size, gamma):
    """One server chooses which of two queues to serve."""
    first, second = np.divmod(np.arange(size**2)[:, None, None], size)
    steps = np.array([[[1, 0], [0, 1], [-1, 0]], [[1, 0], [0, 1], [0, -1]]])
    there = np.clip(first + steps[..., 0], 0, size - 1) * size + np.clip(second + steps[..., 1], 0, size - 1)
    return arrays(there, [0.2, 0.25, 0.55], -(first + 0.01 * second**2)[..., 0], gamma)


def forest(ages, gamma):
    """Wait or cut, with a risk of fire (the MDP toolboxes)."""
    age = np.arange(ages)
    there, reward = np.zeros((ages, 2, 2), int), np.zeros((ages, 2))
    there[:, 0, 0], reward[1:, 1], reward[-1] = np.minimum(age + 1, ages - 1), 1, (4, 2)
    return arrays(there, [0.9, 0.1], reward, gamma)


def savings(assets, incomes, gamma):
    """A household with a random income chooses what to save (Aiyagari)."""
    chances, levels = autoregression(incomes, 0.9)
    wealth, (held, income) = np.linspace(0, 20, assets), np.divmod(np.arange(assets * incomes), incomes)
    spent = (1.03 * wealth[held] + np.exp(0.3 * levels[income]))[:, None] - wealth
    there = np.arange(assets)[:, None] * incomes + np.arange(incomes)
    return arrays(there, chances[income, None], np.log(np.maximum(spent, 1e-9)), gamma, spent > 0)


def garnet(states, actions, branching, gamma):
    """Random moves and rewards (Archibald, McKinnon and Thomas). It is dense if every state can follow."""
    rng = np.random.default_rng(0)
    shape = states, actions, branching
    there = np.arange(states) if branching == states else rng.integers(states, size=shape)
    return arrays(there, rng.dirichlet(np.ones(branching), shape[:2]), rng.normal(size=shape[:2]), gamma)


def slippery_grid(side, gamma):
    """Moves pay −0.04 and slip to either side one time in ten. The far corner pays 1 and ends the episode."""
    cells = np.full((side, side), ".", object)
    cells[-1, -1] = "1"
    return _grid(cells, gamma)


def walled_grid(side, gamma):
    """A slippery grid with a fifth of its cells walled, some pits, and a goal in the middle."""
    cells = (
        np.random.default_rng(0).choice([".", "#", "-5"], (side, side), p=[0.798, 0.2, 0.002]).astype(object)
    )
    cells[side // 2, side // 3] = "10"
    return _grid(cells, gamma)


def _grid(cells, gamma):
    return from_mdp(
        MDP.from_env(rl_envs.make(rl_envs.Grid(cells.tolist(), slip=0.2, step_reward=-0.04))), gamma
    )


def toy_text(name, gamma):
    return from_mdp(MDP.from_env(gym.make(name)), gamma)


def river(length, gamma):
    """A chain with a small reward at one end and a large one upstream at the other (Strehl and Littman)."""
    state = np.arange(length)[:, None, None]
    there = np.clip(state + np.arange(-1, 2), 0, length - 1)
    reward = (0.01 * (state == 0) + (state == length - 1))[..., 0]
    return arrays(there, [[1, 0, 0], [0.1, 0.3, 0.6]], reward, gamma)


def bus_engine(mileages, gamma):
    """Keep an engine, at a cost that grows with its mileage, or replace it (Rust)."""
    mileage = np.arange(mileages)[:, None] * [1, 0]
    there = np.minimum(mileage[..., None] + np.arange(3), mileages - 1)
    return arrays(there, [0.35, 0.6, 0.05], -0.4 * mileage / mileages - [0, 10], gamma)


def job_search(wages, gamma):
    """Stopping: accept a wage until the job is lost, or wait for the next offer (McCall)."""
    chances, levels = autoregression(wages, 0.9)
    employed, wage = np.divmod(np.arange(2 * wages), wages)
    chance = np.zeros((2 * wages, 2, 2 * wages))
    chance[:, 0, :wages], chance[:, 1, :wages] = chances[wage], 0.05 * chances[wage]
    chance[np.arange(2 * wages), 1, wages + wage] = 0.95
    reward = np.column_stack([np.ones(2 * wages), np.exp(0.4 * levels[wage])])
    legal = np.column_stack([employed == 0, employed >= 0])
    return arrays(np.arange(2 * wages), np.where(chance > 1e-18, chance, 0), reward, gamma, legal)


def service_rates(length, rates, gamma):
    """One queue, whose server can work faster at a cost."""
    waiting, speed = np.arange(length)[:, None], np.linspace(0.1, 0.6, rates)
    there = np.clip(waiting[..., None] + np.arange(-1, 2), 0, length - 1)
    chance = np.column_stack([speed, 0.65 - speed, np.full(rates, 0.35)])
    return arrays(there, chance, -0.1 * waiting - 60 * speed**2, gamma)


def tandem_queues(size, gamma):
    """Two queues in a row. Arrivals may be refused, and the first server may rest."""
    first, second = np.divmod(np.arange(size**2)[:, None], size)
    admits, serves = np.divmod(np.arange(4), 2)
    arrives, moves = admits * (first < size - 1), serves * (first > 0) * (second < size - 1)
    steps = np.broadcast_arrays(arrives * size, moves * (1 - size), -1 * (second > 0))
    there = (first * size + second)[..., None] + np.stack(steps, axis=-1)
    return arrays(there, [0.3, 0.36, 0.34], 12 * arrives - 0.05 * first - 0.1 * second, gamma)


def growth(capitals, gamma):
    """Deterministic optimal growth (Brock and Mirman)."""
    capital = np.linspace(1e-3, 2, capitals)
    spent = capital[:, None] ** 0.65 - capital
    there = np.arange(capitals)[:, None] + np.zeros((capitals, 1, 1), int)
    return arrays(there, 1.0, np.log(np.maximum(spent, 1e-9)), gamma, spent > 0)


def seat_pricing(seats, prices, horizon):
    """A long horizon: set the price of the seats that are left, step by step (Gallego and van Ryzin)."""
    left, price = np.arange(seats + 1)[:, None], np.linspace(1, 5, prices)
    sells = 0.4 * np.exp(-price / 2)
    there = np.maximum(left[..., None] - np.arange(2), 0)
    return arrays(
        there, np.column_stack([1 - sells, sells]), (left > 0) * sells * price, 1.0, horizon=horizon
    )


def reservoir(levels, seasons, releases, gamma):
    """Release water now, or keep it against a dry season."""
    level, season = np.divmod(np.arange(levels * seasons)[:, None, None], seasons)
    release, inflow = np.arange(releases)[:, None], np.arange(20)
    there = np.clip(level - release + inflow, 0, levels - 1) * seasons + (season + 1) % seasons
    chance = np.array([poisson(3 + 2 * n, 20) for n in range(seasons)])[season[..., 0]]
    return arrays(there, chance, np.sqrt(release[:, 0]), gamma, (release <= level)[..., 0])


def lead_time(levels, orders, gamma):
    """Lost sales, where an order takes a step to arrive (Zipkin)."""
    stock, due = np.divmod(np.arange(levels * orders)[:, None, None], orders)
    order, demand, chance = np.arange(orders)[:, None], np.arange(16), poisson(6, 16)
    left = np.maximum(stock - demand, 0)
    there = np.minimum(left + due, levels - 1) * orders + order
    return arrays(there, chance, -(left + 9 * np.maximum(demand - stock, 0)) @ chance, gamma)


def maintenance(conditions, gamma):
    """Two machines wear out, and replacing both at once shares the cost of stopping."""
    first, second = np.divmod(np.arange(conditions**2)[:, None, None], conditions)
    keeps_first, keeps_second = np.divmod(np.arange(4)[:, None], 2)
    wear, other_wear = np.divmod(np.arange(9), 3)
    there = np.minimum(first * keeps_first + wear, conditions - 1) * conditions
    there = there + np.minimum(second * keeps_second + other_wear, conditions - 1)
    cost = ((first * keeps_first) ** 2 + (second * keeps_second) ** 2) / 400
    cost = cost + 20 * (2 - keeps_first - keeps_second) + 30 * (1 - keeps_first * keeps_second)
    return arrays(there, np.outer([0.5, 0.3, 0.2], [0.6, 0.3, 0.1]).ravel(), -cost[..., 0], gamma)


def american_put(steps):
    """Stopping with a deadline: hold an option or exercise it (Cox, Ross and Rubinstein)."""
    n, up = 2 * steps + 1, np.exp(0.2 / steps**0.5)
    there, reward = np.full((n + 1, 2, 2), n), np.zeros((n + 1, 2))
    there[:n, 0] = np.clip(np.arange(n)[:, None] + [-1, 1], 0, n - 1)
    reward[:n, 1] = np.maximum(100 - 100 * up ** (np.arange(n) - steps), 0)
    rises = (np.exp(0.05 / steps) - 1 / up) / (up - 1 / up)
    return arrays(there, [1 - rises, rises], reward, 0.9999, horizon=steps)


def car_rental(gamma):
    """Sutton and Barto's example 4.2."""
    return from_mdp(MDP.from_env(rl_envs.make("car-rental")), gamma)


def icu_sepsis(gamma):
    """Treating sepsis, estimated from records (Choudhary, Gupta and Thomas; `icu-sepsis` on PyPI)."""
    [file] = (file for file in importlib.metadata.files("icu-sepsis") if file.name == "dynamics.npz")
    with np.load(file.locate()) as data:
        P, R = data["tx_mat"], data["r_mat"]
    state, action = np.indices(P.shape[:2]).reshape(2, -1)
    return Arrays(sparse.csr_matrix(P.reshape(-1, len(P))), (P * R).sum(axis=2).ravel(), state, action, gamma)


TUNED_ON = {
    "inventory, 1,000 levels × 40 orders × 30 demands": partial(inventory, 1000, 40, 30, 0.99),
    "inventory, 51 × 21 × 21": partial(inventory, 51, 21, 21, 0.95),
    "two queues of 200": partial(two_queues, 200, 0.99),
    "forest of 100,000 ages": partial(forest, 100_000, 0.96),
    "savings, 200 assets × 7 incomes": partial(savings, 200, 7, 0.96),
    "random, 50,000 states × 4 × 5": partial(garnet, 50_000, 4, 5, 0.99),
    "random, 2,000 states × 200 × 5": partial(garnet, 2000, 200, 5, 0.99),
    "dense, 400 states × 10": partial(garnet, 400, 10, 400, 0.95),
    "200×200 slippery grid": partial(slippery_grid, 200, 0.99),
    "120×120 grid with walls and pits": partial(walled_grid, 120, 0.95),
    "river of 5,000": partial(river, 5000, 0.99),
    "FrozenLake 8×8": partial(toy_text, "FrozenLake8x8-v1", 0.99),
    "Taxi": partial(toy_text, "Taxi-v4", 0.99),
    "bus engine, 20,000 mileages": partial(bus_engine, 20_000, 0.999),
    "200 seats × 20 prices, horizon 5,000": partial(seat_pricing, 200, 20, 5000),
    "car rental": partial(car_rental, 0.9),
    "growth, 1,000 capitals": partial(growth, 1000, 0.95),
    "bus engine, 175 mileages": partial(bus_engine, 175, 0.9999),
    "job search, 500 wages": partial(job_search, 500, 0.99),
    "service rates, queue of 50 × 5": partial(service_rates, 50, 5, 0.99),
    "service rates, queue of 2,000 × 10": partial(service_rates, 2000, 10, 0.999),
    "tandem queues of 100": partial(tandem_queues, 100, 0.995),
    "reservoir, 500 levels × 5 seasons × 30 releases": partial(reservoir, 500, 5, 30, 0.99),
    "inventory with a lead time, 60 × 20": partial(lead_time, 60, 20, 0.98),
    "two machines of 60 conditions": partial(maintenance, 60, 0.99),
    "American put, 1,001 prices, horizon 500": partial(american_put, 500),
    "ICU-Sepsis": partial(icu_sepsis, 0.999),
}
