"""The stand-in generator, against SciPy's distributions and against NumPy's own draws."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from rl_envs.building.branching.generator import BranchingGenerator
from rl_envs.building.branching.paths import Paths
from rl_envs.building.errors import NoModelError
from rl_envs.support.labels import as_key


def distribution(draw):
    paths = Paths()
    rng = BranchingGenerator(paths)
    return paths.distribution(lambda: as_key(draw(rng)))


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("binomial", (12, 0.3), stats.binom(12, 0.3)),
        ("binomial", (5, 1.0), stats.binom(5, 1)),
        ("binomial", (5, 0), stats.binom(5, 0)),
        ("binomial", (0, 0.5), stats.binom(0, 0.5)),
        ("binomial", (10**5, 0.5), stats.binom(10**5, 0.5)),
        ("poisson", (5,), stats.poisson(5)),
        ("poisson", (0,), stats.poisson(0)),
        ("poisson", (900.5,), stats.poisson(900.5)),
        ("geometric", (0.2,), stats.geom(0.2)),
        ("geometric", (1,), stats.geom(1)),
        ("negative_binomial", (3.5, 0.4), stats.nbinom(3.5, 0.4)),
        ("negative_binomial", (0.5, 0.4), stats.nbinom(0.5, 0.4)),
        ("hypergeometric", (7, 3, 6), stats.hypergeom(10, 7, 6)),
        ("logseries", (0.6,), stats.logser(0.6)),
        ("zipf", (9,), stats.zipf(9)),
        ("integers", (-2, 3), stats.randint(-2, 3)),
    ],
)
def test_counts_have_scipys_probabilities(name, arguments, expected):
    chances = distribution(lambda rng: getattr(rng, name)(*arguments))
    assert list(chances.values()) == pytest.approx(expected.pmf(list(chances)), abs=1e-12)
    assert math.fsum(chances.values()) == pytest.approx(1, abs=1e-13)


def shuffled(rng, items):
    rng.shuffle(items)
    return items


def compared_twice(rng):
    u = rng.random()
    return u < 0.3, u > 0.2, 1 - u < 0.5


def drawn_again(rng):
    first = second = rng.integers(4)
    while second == first:
        second = rng.integers(4)
    return first, second


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(3, endpoint=True),
        lambda rng: rng.integers([2, 3]),
        lambda rng: rng.integers(1, 3, size=(2, 1), dtype=int),
        lambda rng: rng.choice(3, p=[0.5, 0, 0.5]),
        lambda rng: rng.choice(["a", "b", "b"]),
        lambda rng: rng.choice([(0, 1), (1, 0)]),
        lambda rng: rng.choice([[0, 1, 2], [3, 4, 5]], axis=1),
        lambda rng: rng.choice(3, 2),
        lambda rng: rng.choice(4, 2, replace=False),
        lambda rng: rng.choice(3, 2, replace=False, p=[0.7, 0.2, 0.1]),
        lambda rng: rng.permutation(3),
        lambda rng: rng.permuted([[0, 1], [2, 3]], axis=1),
        lambda rng: shuffled(rng, ["a", "b", "c"]),
        lambda rng: shuffled(rng, np.eye(2)),
        lambda rng: rng.binomial([1, 2], 0.3),
        lambda rng: rng.multinomial(3, [0.2, 0, 0.5, 0.3]),
        lambda rng: rng.multinomial(1, [0.4, 0.6], size=2),
        lambda rng: rng.multivariate_hypergeometric([2, 0, 3], 2),
        lambda rng: rng.random(2) < [0.2, 0.7],
        lambda rng: np.float64(0.25) >= rng.uniform(-1, 1),
        lambda rng: np.argmax(np.cumsum([0.1, 0.6, 0.3]) > rng.random()),
        lambda rng: np.searchsorted([0.1, 0.7], rng.random()),
        lambda rng: int(rng.uniform(-1.5, 2)),
        lambda rng: round(2 * rng.random()),
        lambda rng: stats.bernoulli.rvs(0.3, random_state=rng),
        compared_twice,
        drawn_again,
    ],
)
def test_draws_go_as_numpys_do(draw):
    chances, rng, n = distribution(draw), np.random.default_rng(0), 1000
    seen = Counter(as_key(draw(rng)) for _ in range(n))
    assert seen.keys() == chances.keys()
    assert (
        stats.chisquare([seen[value] for value in chances], [n * p for p in chances.values()]).pvalue > 1e-5
    )
    assert distribution(lambda rng: type(draw(rng))).keys() == {type(draw(rng))}


def placed(rng, taken, tries=10**9):
    for _ in range(tries):
        if (cell := (int(rng.integers(4)), int(rng.integers(4)))) not in taken:
            return cell
    return None


def test_drawing_again_until_it_fits_is_exact_however_many_draws_fail():
    walls = [(0, 0), (0, 1), (1, 1), (2, 1), (2, 3), (3, 3), (1, 3), (3, 0), (2, 2), (0, 3)]
    chances = distribution(lambda rng: (agent := placed(rng, walls), placed(rng, [*walls, agent])))
    assert list(chances.values()) == pytest.approx([1 / (6 * 5)] * 30, abs=1e-15)


def test_a_loop_that_counts_its_tries_is_not_taken_for_one_that_starts_afresh():
    def failures(rng):
        count = 0
        while rng.random() < 0.7:
            count += 1
        return count

    assert distribution(lambda rng: placed(rng, [(0, 0), (1, 1)], tries=6))[None] == pytest.approx(8.0**-6)
    assert distribution(lambda rng: failures(rng) >= 25)[True] == pytest.approx(0.7**25)
    assert distribution(lambda rng: sum(rng.random() < 0.1 for _ in range(4)))[2] == pytest.approx(
        6 * 0.09**2
    )


def caught(rng):
    try:
        return rng.normal()
    except BaseException:
        return 0


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda rng: rng.normal() > 0, "continuous draw, np_random.normal"),
        (caught, "continuous draw"),
        (lambda rng: float(rng.random()), "continuous draw"),
        (lambda rng: np.log(rng.random()) < -1, "continuous draw"),
        (lambda rng: rng.random() < rng.random(), "continuous draw"),
        (lambda rng: rng.random(2).astype(np.float32), "continuous draw"),
        (lambda rng: np.random.Generator(rng.bit_generator).random(), "bit_generator"),
        (lambda rng: rng.integers(2**31), "2,147,483,648 values"),
        (lambda rng: rng.permutation(52), "shuffles 52"),
        (lambda rng: rng.random(10**6), "1,000,000 numbers at once"),
    ],
)
def test_what_cannot_be_listed_is_refused(draw, cause):
    with pytest.raises(NoModelError, match=cause):
        distribution(draw)
