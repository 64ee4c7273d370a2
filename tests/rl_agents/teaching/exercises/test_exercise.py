import hashlib
import json
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest

import rl_agents
from rl_agents.cli import main
from rl_agents.teaching.explain.explanation import TITLES


def by_hand(topic, episodes=(), gamma=1, learning_rate=None, initial=None, features=None, world=None, **_):
    """The lecture's formulas, with none of the product's code."""
    values = json.loads(json.dumps(initial))
    steps = [
        (*step, following[1])
        for e in episodes
        for step, following in zip(e, [*e[1:], (None, None)], strict=True)
    ]
    if topic == "direct-evaluation":
        returns = defaultdict(list)
        for episode in episodes:
            for t, step in enumerate(episode):
                returns[step[0]].append(sum(gamma**k * later[3] for k, later in enumerate(episode[t:])))
        return {state: np.mean(seen) for state, seen in returns.items()}
    if topic == "model-estimation":
        values, pairs = defaultdict(lambda: defaultdict(dict)), Counter(step[:2] for step in steps)
        for (s, a, there), count in Counter(step[:3] for step in steps).items():
            values[s][a][there or "end"] = count / pairs[s, a]
    elif topic.endswith("iteration"):
        v = np.zeros(4)
        for _ in range(2 if topic == "value-iteration" else 60):
            q = [
                sum(p * (r + world.gamma * v[t]) for p, t, r, _ in world.outcomes(s, a))
                for s, a in product(range(4), (0, 1))
            ]
            v = np.reshape(q, (4, 2)).max(axis=1)
        assert all(abs(q[2 * s] - q[2 * s + 1]) > 0.005 for s in range(3))
        return dict(zip("ABC", v, strict=False))
    else:

        def linear(state, action):
            return sum(values[name] * amount for name, amount in features[state, action].items())

        for s, a, there, r, next_action in steps:
            if topic == "td":
                values[s] += learning_rate * (r + gamma * values.get(there, 0) - values[s])
            elif topic == "approximate-q":
                error = (
                    r
                    + (gamma * max(linear(there, "left"), linear(there, "right")) if there else 0)
                    - linear(s, a)
                )
                values = {
                    name: w + learning_rate * error * features[s, a][name] for name, w in values.items()
                }
            else:
                ahead = (
                    0
                    if not there
                    else values[there][next_action]
                    if topic == "sarsa"
                    else max(values[there].values())
                )
                values[s][a] += learning_rate * (r + gamma * ahead - values[s][a])
    return values


def flat(values, path=()):
    if not isinstance(values, dict):
        return {path: values}
    return {key: value for name, inner in values.items() for key, value in flat(inner, (*path, name)).items()}


@pytest.mark.parametrize("topic", TITLES)
def test_variants_are_distinct_short_untied_and_right(topic):
    variants = rl_agents.exercises(topic, seed=3, count=12)
    assert len({variant.problem.text().partition("\n")[2] for variant in variants}) == 12
    assert (
        variants[0].to_dict()
        == rl_agents.exercise(topic, 3).to_dict()
        != rl_agents.exercise(topic, 4).to_dict()
    )
    for variant in variants:
        answer = flat(by_hand(topic, **variant.given))
        assert flat(variant.key.values) == pytest.approx(answer)
        assert all(value == pytest.approx(round(value, 2)) for value in answer.values())
        assert "≈" not in variant.key.text()
        assert not {"←", "seed", "Result"} & set(str(variant).split())
        if topic in ("q-learning", "sarsa"):
            assert all(abs(q["left"] - q["right"]) > 0.005 for q in variant.key.values.values())


def test_a_seed_keeps_its_problem():
    """A key may be made long after its problem, and on another platform, so these numbers must not move."""
    blocks = [block for topic in TITLES for block in rl_agents.exercise(topic, 1).problem.blocks]
    numbers = "".join(char for char in str(blocks) if char.isdigit() or char in "−-")
    assert hashlib.sha256(numbers.encode()).hexdigest()[:12] == "6fab3eff2bd2"


def test_files_are_separate_and_never_silently_replaced(tmp_path, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["exercise", "td", "--format", "markdown", "--out", str(tmp_path), *arguments])
        return stopped.value.code

    assert run("--seed", "1") == 0
    problem = tmp_path / "problems" / "td-001.md"
    assert problem.read_text("utf-8") == rl_agents.exercise("td", 1).problem.markdown()
    assert run("--seed", "2", "--count", "2") == 1
    assert "exists already" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["td-001-key.md", "td-001.md"]
    assert run("--seed", "2", "--overwrite") == 0
    assert problem.read_text("utf-8") == rl_agents.exercise("td", 2).problem.markdown()
