import copy
import hashlib
import math
import re
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import pytest

import rl_agents
from rl_agents.teaching.exercises.variants import FORMS, IN_A_WORLD

KINDS = [(topic, form) for topic, forms in FORMS.items() for form in forms]


@cache
def variants_of(topic, form, level):
    return rl_agents.exercises(topic, 48213, 4, form=form, level=level)


def by_hand(topic, slip=None, form=None, episodes=(), gamma=None, learning_rate=None, initial=None, **given):
    """The lecture's formulas, with none of the product's code."""
    if topic.endswith("iteration"):
        given |= {"sweeps": 2} if (topic, form) == ("policy-iteration", "table") else {}
        return planned_by_hand(topic, slip, initial, **given)
    gamma, values = 1 if slip == "missing-gamma" else gamma, copy.deepcopy(initial)
    with_next = [
        [(*step, then[1]) for step, then in zip(e, [*e[1:], (None, None)], strict=True)] for e in episodes
    ]
    is_replayed = form == "grid" and topic != "approximate-q" and slip != "forwards"
    steps = [step for episode in with_next for step in (episode[::-1] if is_replayed else episode)]
    if topic == "direct-evaluation":
        returns, by_first = defaultdict(list), (form == "grid") != (slip == "other-visits")
        for episode in episodes:
            visits = [step[: 2 if form == "table" else 1] for step in episode]
            for t, visit in enumerate(visits):
                if not (by_first and visit in visits[:t]):
                    returns[visit].append(sum(gamma**k * later[3] for k, later in enumerate(episode[t:])))
        return {visit: np.mean(seen) for visit, seen in returns.items()}
    if topic == "model-estimation":
        values, pairs = defaultdict(lambda: defaultdict(dict)), Counter(step[:2] for step in steps)
        for (s, a, there), count in Counter(step[:3] for step in steps).items():
            values[s][a][there or "end"] = count / pairs[s, a]
        return values
    updates = Counter()
    for s, a, there, r, next_action in steps:
        if form == "table" and topic != "approximate-q" and slip != "constant-step-size":
            updates[s, topic == "td" or a] += 1
            learning_rate = 1 / (3 + updates[s, topic == "td" or a])
        if topic == "td":
            values[s] += learning_rate * (r + gamma * values.get(there, 0) - values[s])
        elif topic == "approximate-q":
            read = initial if form == "table" else values
            q = {pair: sum(read[name] * f[name] for name in f) for pair, f in given["features"].items()}
            error = r + gamma * max((q[pair] for pair in q if pair[0] == there), default=0) - q[s, a]
            values = {
                name: w + learning_rate * error * given["features"][s, a][name] for name, w in values.items()
            }
        else:
            row = values.get(there, {None: 0})
            follows = (topic == "sarsa") != (slip in ("max-for-next-action", "next-action-for-max"))
            ahead = row.get(next_action, 0) if follows else max(row.values())
            values[s][a] += learning_rate * (r + gamma * ahead - values[s][a])
    return values


def planned_by_hand(topic, slip, initial, world, sweeps=300, policy=None):
    gamma, names = 1 if slip == "missing-gamma" else world.gamma, world.state_names
    v = [(initial or {}).get(name, 0) for name in names]
    for _ in range(sweeps):
        old = v if slip == "in-place-sweep" else list(v)
        for s, name in enumerate(names):
            q = [
                sum(p * (r + (0 if ends else gamma * old[t])) for p, t, r, ends in world.outcomes(s, a))
                for a in range(world.n_actions)
            ]
            v[s] = q[world.action_names.index(policy[name])] if name in (policy or ()) else max(q)
    return dict(zip(names, v, strict=True))


def flat(values, path=()):
    if not isinstance(values, dict):
        return {path: values}
    inners = (
        flat(inner, path + (name if isinstance(name, tuple) else (name,))) for name, inner in values.items()
    )
    return {key: value for inner in inners for key, value in inner.items()}


def answers(variant):
    return {box["label"]: box["answer"] for box in variant.to_dict()["boxes"]}


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize(("topic", "form"), KINDS)
def test_variants_are_distinct_alike_in_shape_and_add_up(topic, form, level, adds_up):
    variants = variants_of(topic, form, level)
    assert len({str(answers(variant)) for variant in variants}) == len(variants)
    assert len({tuple(box.points for box in variant.boxes) for variant in variants}) == 1
    for variant in variants:
        assert not re.search(r"\) ←|48213|seed", variant.problem.text())
        for line in map(str, variant.key.lines):
            assert "≈" not in line or form in ("softmax", "ucb")
            if not re.search("exp|ln", line):
                adds_up(line)


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize(("topic", "form"), [kind for kind in KINDS if kind[0] in IN_A_WORLD])
def test_keys_are_right_and_the_usual_slips_change_them(topic, form, level):
    slips = {
        "direct-evaluation": ["missing-gamma", *["other-visits"] * (form != "table")],
        "q-learning": ["next-action-for-max", "missing-gamma"],
        "sarsa": ["max-for-next-action", "missing-gamma"],
        "value-iteration": ["in-place-sweep", "missing-gamma"],
        "model-estimation": [],
    }.get(topic, ["missing-gamma"])
    is_td = topic in ("td", "q-learning", "sarsa")
    slips += {"grid": ["forwards"], "table": ["constant-step-size"]}.get(form, []) if is_td else []
    for variant in variants_of(topic, form, level):
        given, key, drill = dict(variant.given), flat(variant.key.values), form
        if any("new policy" in label for label in answers(variant)):
            given["policy"] = {state: answers(variant)[f"In {state}"] for state in given["policy"]}
            drill = None  # the new policy is evaluated exactly
        for slip in (None, *slips):
            expected = flat(by_hand(topic, slip, drill, **given))
            assert (key == pytest.approx({path: expected[path] for path in key})) == (slip is None), slip
        # `explain` knows each method's plain form, and runs policy iteration to its end.
        if topic in ("value-iteration", "model-estimation") or (form == "graph" and "policy" not in given):
            explained = flat(rl_agents.explain(topic, **given).values)
            assert key == pytest.approx({path: explained[path] for path in key})


def test_exploration_by_hand():
    for variant in variants_of("exploration", "epsilon-greedy", 3):
        q, epsilon, found = variant.given["q_values"]["A"], variant.given["epsilon"], answers(variant)
        assert found[f"P(A, {max(q, key=q.get)})"] == pytest.approx(1 - 0.75 * epsilon)
        assert found["E"] == pytest.approx((1 - epsilon) * max(q.values()) + epsilon * np.mean([*q.values()]))
        assert f"probability {1 - 0.75 * found['ε']:g}?" in str(variant)
    for variant in variants_of("exploration", "softmax", 2):
        q, found = variant.given["q_values"], answers(variant)
        weights = np.exp(np.array([*q.values()]) / variant.given["temperature"])
        assert [found[f"P(A, {move})"] for move in q] == pytest.approx(weights / weights.sum())
        assert f"be {math.exp(np.ptp([*q.values()]) / found['τ']):g} times" in str(variant)
    for variant in variants_of("exploration", "exploration-function", 2):
        q, tries, k, old, reward, alpha, gamma = variant.given.values()
        best = max(q[move] + k / (tries[move] + 1) for move in q)
        assert answers(variant)["Q(A, east)"] == pytest.approx(
            (1 - alpha) * old + alpha * (reward + gamma * best)
        )


def test_bandits_by_hand():
    for variant in variants_of("bandits", "ucb", 2):
        pulls, found = variant.given["pulls"], answers(variant)
        rewards = {arm: [reward for pulled, reward in pulls if pulled == arm] for arm in "ABC"}

        def bounds(c, rewards=rewards):
            return [np.mean(seen) + c * math.sqrt(math.log(9) / len(seen)) for seen in rewards.values()]

        assert [found[f"U({arm})"] for arm in "ABC"] == pytest.approx(bounds(variant.given["c"]))
        assert np.diff(sorted(bounds(found["c"]))).min() == pytest.approx(0)
    for variant in variants_of("bandits", "regret", 2):
        pulls, means, epsilon = variant.given.values()
        best, found = max(means.values()), answers(variant)
        assert found["L"] == pytest.approx(sum(best - means[arm] for arm, _ in pulls))
        assert found["L on each pull"] == pytest.approx(epsilon * (best - np.mean([*means.values()])))


@pytest.mark.parametrize(
    ("form", "symbol", "setting"), [("grid", "α", "learning_rate"), ("table", "γ", "gamma")]
)
def test_an_inverse_answer_gives_what_was_asked_for(form, symbol, setting):
    for variant in variants_of("td", form, 2):
        first = variant.given["episodes"][0][0]
        after = by_hand("td", **{**variant.given, "episodes": [[first]], setting: answers(variant)[symbol]})
        assert f"change V({first[0]}) to {round(after[first[0]], 4) + 0:g}?" in str(variant).replace("−", "-")


def test_the_two_actions_tie_at_the_gamma_of_the_key():
    for variant in variants_of("value-iteration", "graph", 2):
        world, gamma = variant.given["world"], answers(variant)["γ"]
        v = [*by_hand("value-iteration", **{**variant.given, "sweeps": 1}).values()]
        state = world.state_index(re.search(r"equally good in (\w)", str(variant))[1])
        left, right = (sum(p * (r + gamma * v[t]) for p, t, r, _ in world.outcomes(state, a)) for a in (0, 1))
        assert left == pytest.approx(right)


def test_a_seed_keeps_its_problem():
    """A key may be made long after its problem, and on another platform, so these numbers must not move."""
    found = [answers(variants_of(topic, form, 3)[3]).values() for topic, form in KINDS]
    text = str([[each if isinstance(each, str) else round(each * 1000) for each in row] for row in found])
    assert hashlib.sha256(text.encode()).hexdigest()[:12] == "fa062a764593"


def test_more_variants_or_topics_leave_the_first_alone():
    alone, sheet = rl_agents.exercise("td", 5), rl_agents.exercises(["bandits", "td", "td"], 5, 2)[0]
    assert sheet.key.values["2"] == alone.key.values != sheet.key.values["3"]
    assert [box.number for box in sheet.boxes] == list(range(1, len(sheet.boxes) + 1))
    assert f"Score: ________ / {sheet.points}" in str(sheet)


@pytest.mark.parametrize("topic", ["direct-evaluation", "sarsa", "value-iteration"])
def test_a_problem_in_the_instructors_own_world(topic):
    for variant in rl_agents.exercises(topic, 1, 2, world="four-by-three"):
        assert "A cell is called (row,column)" in str(variant)
        expected = flat(by_hand(topic, **variant.given))
        if topic == "value-iteration":  # the cells are numbered row by row, without the wall at (1,1)
            cells = [f"({r},{c})" for r in range(3) for c in range(4) if (r, c) != (1, 1)]
            expected = dict(zip(((cell,) for cell in cells), expected.values(), strict=True))
        key = flat(variant.key.values)
        assert key == pytest.approx({path: expected[path] for path in key})
        assert re.search("these slips: .*missing-gamma", variant.key.text())  # γ is 1 there


def test_policy_iteration_in_a_large_world_is_given_the_values_around():
    variant = rl_agents.exercise("policy-iteration", 1, world="book")
    world = variant.given["world"]
    policy = dict(zip(world.state_names, rl_agents.solve(world).policy.tolist(), strict=True))
    policy = {state: world.action_names[action] for state, action in policy.items()} | variant.given["policy"]
    exact = planned_by_hand("policy-iteration", None, None, world, policy=policy)
    assert [*variant.key.values.values()] == pytest.approx(
        [exact[s] for s in variant.given["policy"]], abs=0.02
    )


@pytest.mark.parametrize(
    ("topic", "options", "message"),
    [
        ("bandit:softmax", {}, "Unknown form of bandits"),
        ("explore", {}, "Did you mean 'exploration'"),
        ("td", {"form": "ucb"}, "Unknown form 'ucb'"),
        ("td", {"level": 4}, "level"),
        ("bandits", {"world": "book"}, "No problem would use the world"),
        ("direct-evaluation", {"world": "river-swim"}, "episodes that can end"),
    ],
)
def test_bad_input_is_named(topic, options, message):
    with pytest.raises(ValueError, match=message):
        rl_agents.exercise(topic, **options)
