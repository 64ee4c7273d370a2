"""Kinds of model that were written after the solver was finished. Nothing in it was chosen for their sake."""

from functools import partial

import numpy as np
from scipy import stats

from benchmarks.planning_models import arrays, autoregression, poisson


def taxicab(gamma):
    """In each of three towns, cruise, wait at a stand, or wait for a call (Howard)."""
    sixteenths = [[[8, 4, 4], [1, 12, 3], [4, 2, 10]], [[8, 0, 8], [1, 14, 1], [16, 0, 0]]]
    sixteenths.append([[4, 4, 8], [2, 12, 2], [12, 1, 3]])
    reward = np.array([[8, 2.75, 4.25], [16, 15, 0], [7, 4, 4.5]])
    return arrays(np.arange(3), np.divide(sixteenths, 16), reward, gamma, reward > 0)


def car_replacement(ages, gamma):
    """Keep a car, or trade it for one of any age. It may break down, which makes it the oldest (Howard)."""
    age = np.arange(ages)
    driven = np.column_stack([age, np.tile(age, (ages, 1))])
    price, survives = 2000 * np.exp(-age / 12) + 100, 1 - (age / ages) ** 3 / 2
    trade = np.column_stack([np.zeros(ages), 0.8 * price[:, None] - price])
    there = np.stack([np.minimum(driven + 1, ages - 1), np.full_like(driven, ages - 1)], axis=-1)
    return arrays(
        there, np.stack([survives[driven], 1 - survives[driven]], -1), trade - 50 - 3 * driven, gamma
    )


def transplant(healths, qualities, gamma):
    """Stopping: accept the organ on offer, or wait while health declines (Alagoz and others)."""
    n = healths * qualities
    health, quality = np.divmod(np.arange(n), qualities)
    later = np.clip(health[:, None] + np.arange(-1, 3), 0, healths - 1)
    dies = 0.001 + 0.02 * (health / healths) ** 2
    offered = np.repeat([0.05, 0.85, 0.08, 0.02], qualities) / qualities
    there, chance = np.full((n + 1, 2, 4 * qualities + 1), n), np.zeros((n + 1, 2, 4 * qualities + 1))
    there[:n, 0, 1:] = (later[..., None] * qualities + np.arange(qualities)).reshape(n, -1)
    chance[..., 0] = 1
    chance[:n, 0, 0], chance[:n, 0, 1:] = dies, (1 - dies)[:, None] * offered
    reward = np.zeros((n + 1, 2))
    reward[:n, 0], reward[:n, 1] = 1, 400 * (1 - 0.4 * health / healths) * (1 - 0.6 * quality / qualities)
    return arrays(there, chance, reward, gamma)


def regulator(levels, controls, gamma):
    """Linear dynamics, Gaussian noise and a quadratic cost, on a grid (Kushner and Dupuis). It is dense."""
    level, control = np.linspace(-5, 5, levels)[:, None], np.linspace(-1, 1, controls)
    chance = stats.norm.pdf(level[:, 0], (0.93 * level + control)[..., None], 1.2)
    chance /= chance.sum(axis=2, keepdims=True)
    return arrays(np.arange(levels), chance, -(level**2) - 2 * control**2, gamma)


def fishery(stocks, gamma):
    """Choose how many fish to leave. They grow by a random factor (Reed)."""
    stock = np.linspace(0.01, 1.5, stocks)
    edges = np.concatenate([[0], (stock[1:] + stock[:-1]) / 2, [np.inf]])
    grown = 1.8 * stock / (1 + 0.8 * stock)
    chance = np.diff(stats.lognorm.cdf(edges, 0.2, scale=grown[:, None]))
    chance = np.where(chance > 1e-12, chance, 0)
    chance /= chance.sum(axis=1, keepdims=True)
    caught = stock[:, None] - stock
    there = np.zeros((stocks, 1, 1), int) + np.arange(stocks)
    return arrays(there, chance, np.sqrt(caught.clip(0)), gamma, caught >= 0)


def knapsack(capacity, kinds, horizon):
    """A long horizon: take or refuse each item as it arrives (Papastavrou, Rajagopalan and Kleywegt)."""
    room, kind = np.divmod(np.arange((capacity + 1) * kinds)[:, None], kinds)
    weight, takes = 1 + kind * 3 % 7, np.arange(2)
    there = (room - takes * weight).clip(0)[..., None] * kinds + np.arange(kinds)
    return arrays(there, poisson(2, kinds), takes * (1.0 + kind) ** 1.3, 1.0, takes * weight <= room, horizon)


def perishables(most, gamma):
    """Stock that keeps for three days, and is sold oldest first (Nahmias)."""
    old, middle, fresh = (part.reshape(-1, 1, 1) for part in np.indices((most,) * 3))
    order, demand, chance = np.arange(most)[:, None], np.arange(16), poisson(5, 16)
    middle_left = (middle - (demand - old).clip(0)).clip(0)
    fresh_left = (fresh - (demand - old - middle).clip(0)).clip(0)
    cost = 7 * (old - demand).clip(0) + 5 * (demand - old - middle - fresh).clip(0) + middle_left + fresh_left
    there = (middle_left * most + fresh_left) * most + order
    return arrays(there, chance, -(cost + 3 * order) @ chance, gamma)


def epidemic(people, gamma):
    """Choose how much to cut contacts, as people fall ill, recover and lose immunity (after Lefèvre)."""
    well, ill = np.nonzero(np.add.outer(range(people + 1), range(people + 1)) <= people)
    index = np.zeros((people + 2, people + 2), int)
    index[well, ill] = np.arange(len(well))
    there = np.stack(
        [index[well - 1, ill + 1], index[well, ill - 1], index[well + 1, ill], index[well, ill]], -1
    )
    well, ill, cut = well[:, None] / people, ill[:, None] / people, np.linspace(0, 0.6, 3)
    rates = np.broadcast_arrays(1.2 * (1 - cut) * well * (ill + 0.002), 0.4 * ill, 0.05 * (1 - well - ill))
    rates = np.stack(rates, axis=-1).round(12).clip(0)
    chance = np.concatenate([rates, 1 - rates.sum(axis=2, keepdims=True)], axis=2)
    return arrays(there[:, None], chance, -10 * ill - cut**2, gamma)


def sensor(ages, charges, gamma):
    """A sensor that harvests energy chooses when to report (the age of information)."""
    age, charge = np.divmod(np.arange(ages * charges)[:, None, None], charges)
    sends, (is_heard, harvests) = np.arange(2)[:, None], np.divmod(np.arange(4), 2)
    later = np.where(sends * is_heard, 0, np.minimum(age + 1, ages - 1))
    there = later * charges + np.clip(charge - 3 * sends + harvests, 0, charges - 1)
    chance = np.outer([0.3, 0.7], [0.6, 0.4]).ravel()
    return arrays(there, chance, -age[..., 0], gamma, (3 * sends <= charge)[..., 0])


def battery(charges, prices, gamma):
    """Buy power when it is cheap, and sell it when it is dear (Secomandi)."""
    chances, levels = autoregression(prices, 0.8)
    charge, price = np.divmod(np.arange(charges * prices)[:, None], prices)
    bought = np.arange(-5, 6)
    there = (charge + bought).clip(0, charges - 1)[..., None] * prices + np.arange(prices)
    reward = -np.exp(0.4 * levels[price]) * np.where(bought > 0, bought / 0.9, bought * 0.9)
    return arrays(there, chances[price], reward, gamma, (charge + bought >= 0) & (charge + bought < charges))


HELD_OUT = {
    "taxicab, 3 towns": partial(taxicab, 0.9),
    "car replacement, 40 ages × 41": partial(car_replacement, 40, 0.97),
    "transplant, 18 healths × 14 organs": partial(transplant, 18, 14, 0.999),
    "dense regulator, 500 levels × 11": partial(regulator, 500, 11, 0.95),
    "fishery, 200 stocks × 200": partial(fishery, 200, 0.95),
    "knapsack, 300 × 8 items, horizon 2,000": partial(knapsack, 300, 8, 2000),
    "perishables, 1,728 stocks × 12": partial(perishables, 12, 0.99),
    "epidemic among 200": partial(epidemic, 200, 0.995),
    "sensor, 100 ages × 50 charges": partial(sensor, 100, 50, 0.99),
    "battery, 200 charges × 21 prices": partial(battery, 200, 21, 0.995),
}
