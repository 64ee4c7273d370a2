"""Observations as they come: text, key functions, the author's own states, and envs that break the rules."""

import io

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from pytest import approx

import rl_agents
import rl_envs
from rl_agents import load_learner, make, make_learner, q_values, state_values
from rl_envs import MDP


class Mission(gym.Space):
    """As in MiniGrid: a space of text that is not Gymnasium's own."""

    def __init__(self):
        super().__init__(dtype=str)


class Corridor(gym.Env):
    """Three cells. Going right from the last one pays 1, so with γ = 0.5 they are worth ¼, ½ and 1."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, show):
        self.observation_space, self.show = space, show

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return self.show(0), {}

    def step(self, action):
        is_out = self.cell == 2 and action == 1
        self.cell = min(2, max(0, self.cell + 2 * action - 1))
        return self.show(self.cell), float(is_out), is_out, False, {}


def blurred(cell):
    return np.array([cell + np.random.default_rng().uniform(-0.3, 0.3)], np.float32)


PICTURED = spaces.Dict(
    image=spaces.Box(0, 255, (7, 7, 3), np.uint8), direction=spaces.Discrete(4), mission=Mission()
)
KINDS = {
    "text": (spaces.Text(9), ["hall", "it's\n", "door"].__getitem__, None),
    "MiniGrid's": (
        PICTURED,
        lambda cell: {
            "image": np.full((7, 7, 3), cell, np.uint8),
            "direction": np.int64(0),
            "mission": "get out",
        },
        None,
    ),
    "rounded": (spaces.Box(-1, 3, (1,)), blurred, np.round),
    "a sequence": (spaces.Sequence(spaces.Discrete(2)), lambda cell: (1,) * cell, len),
    "a set": (gym.Space(), lambda cell: {"seen": {*range(cell)}}, lambda observation: observation),
}


def saved(agent):
    agent.save(file := io.BytesIO())
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("name", ["q-learning", "model-based"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_table_learns_saves_and_goes_on(kind, name):
    space, show, key = KINDS[kind]
    keywords = {"policy_kwargs": {"key": key}} if key else {}
    agent = make(name, Corridor(space, show), seed=0, gamma=0.5, **keywords).learn(400, lambda *_: True)
    loaded = (
        type(agent).load(saved(agent), Corridor(space, show), **keywords).learn(50, reset_num_timesteps=False)
    )
    cells = [show(cell) for cell in range(3)]
    assert state_values(loaded, cells) == approx([0.25, 0.5, 1], abs=0.01)
    assert [loaded.predict(cell, deterministic=True)[0] for cell in cells] == [1, 1, 1]
    assert len(loaded.get_parameters()["policy"]["visits"]) == 4  # and the spare row


@pytest.mark.parametrize("kind", ["text", "MiniGrid's"])
def test_episodes_with_text_are_recorded_and_learned_from(kind):
    env = Corridor(*KINDS[kind][:2])
    log = rl_agents.record_episodes(make_learner("random", env, seed=0), env, 20)
    agent = make_learner("model-based", env, gamma=0.5).learn_from(log)
    assert state_values(agent, [env.show(0)]) == approx([0.25])
    assert len({row.state for row in agent.model.estimates()}) == 3


def test_a_key_can_merge_listed_states():
    merged = {"policy_kwargs": {"key": lambda state: state // 2}}
    agent = make_learner("q-learning", "chain", learning_rate=1, **merged).observe(0, 1, 5, None)
    assert q_values(agent)[:, 1].tolist() == [5, 5, 0, 0]
    assert make_learner("td", "chain", target_policy=[1, 1, 1, 0], **merged).learn(8).episodes == 2
    with pytest.raises(ValueError, match=r"policy_kwargs=\{'key': ...\}"):
        load_learner(saved(agent), agent="q-learning")


@pytest.mark.parametrize(
    ("key", "message"),
    [("image", "must be a function"), (lambda _: object(), "holds a object"), (lambda _: np.nan, "finite")],
)
def test_a_bad_key_is_named(key, message):
    with pytest.raises(ValueError, match=message):
        make_learner("q-learning", "chain", policy_kwargs={"key": key}).learn(1)


def test_a_plain_agent_gets_an_integer_box_as_an_index_only_if_it_asks_for_n_states():
    class Looker:
        def act(self, state, actions):
            self.seen = state
            return 1

        def update(self, step):
            pass

    class Counter(Looker):
        def __init__(self, n_states):
            self.n_states = n_states

    env = Corridor(spaces.Box(5, 7, (1,), np.int64), lambda cell: np.array([5 + cell]))
    assert make_learner(Looker, env).learn(2).plain.seen.tolist() == [6]
    assert vars(make_learner(Counter, env).learn(2).plain) == {"n_states": 3, "seen": 1}


def showing(space):
    space.seed(0)
    return Corridor(space, lambda cell: space.sample())


def keyed(env):
    return make_learner("q-learning", env, policy_kwargs={"key": lambda observation: 0})


ADVICE = {
    "rl_envs.discretize(env),": lambda env: make_learner("q-learning", rl_envs.discretize(env)),
    "bounds=(low, high)": lambda env: make_learner("q-learning", rl_envs.discretize(env, bounds=(-1, 1))),
    '{"key": function}': keyed,
    "linear-q": lambda env: make_learner("linear-q", env),
    "neural-q": lambda env: make_learner("neural-q", env),
    "Use a table": lambda env: make_learner("q-learning", env),
    "FilterObservation": lambda env: make_learner(
        "neural-q", gym.wrappers.FilterObservation(env, ["direction"])
    ),
    "DiscretizeAction(env, bins=5)": lambda env: make_learner(
        "linear-q", gym.wrappers.DiscretizeAction(env, bins=5)
    ),
    "ppo": lambda env: make("ppo", env, n_steps=2, batch_size=2, n_epochs=1),
}


@pytest.mark.parametrize(
    ("name", "world", "pieces"),
    [
        ("q-learning", lambda: gym.make("MountainCar-v0"), 4),
        ("q-learning", lambda: showing(spaces.Box(-np.inf, np.inf, (6,))), 4),
        ("q-learning", lambda: showing(spaces.Box(0, 1, (12,))), 3),
        ("q-learning", lambda: showing(spaces.Box(0, 1, (5, 5))), 2),
        ("q-learning", lambda: showing(spaces.Dict(at=spaces.Box(0, 1), n=spaces.Discrete(2))), 2),
        ("q-learning", lambda: showing(spaces.Sequence(spaces.Discrete(2))), 1),
        ("neural-q", lambda: Corridor(*KINDS["MiniGrid's"][:2]), 2),
        ("q-learning", lambda: gym.make("Pendulum-v1"), 2),
    ],
)
def test_every_piece_of_advice_works(name, world, pieces):
    with pytest.raises(ValueError) as refusal:
        make_learner(name, world())
    offered = [follow for advice, follow in ADVICE.items() if advice in str(refusal.value)]
    assert len(offered) == pieces
    for follow in offered:
        assert follow(world()).learn(2).num_timesteps == 2


class Old(Corridor):
    def __init__(self, **methods):
        super().__init__(spaces.Discrete(3), int)
        vars(self).update(methods)


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: gym.wrappers.TimeLimit(env, 9)])
@pytest.mark.parametrize("maker", [make, make_learner])
@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"reset": lambda: 0}, "'seed'.*old gym"),
        ({"reset": lambda **_: np.zeros(2)}, "reset returned.*old gym"),
        ({"step": lambda action: (0, 0.0, False, {})}, "four values.*old gym"),
        ({"step": lambda action: (0, None, False, False, {})}, "None as the reward"),
        ({"step": lambda action: (0, np.ones(2), False, False, {})}, "an array as the reward"),
    ],
)
def test_an_env_that_breaks_the_interface_gets_the_cause(methods, message, maker, wrap):
    with pytest.raises(ValueError, match=message):
        maker("q-learning", wrap(Old(**methods))).learn(3)


def test_an_envs_own_error_is_left_as_it_is():
    with pytest.raises(TypeError, match="NoneType"):
        make_learner("q-learning", Old(step=lambda action: float(None))).learn(1)


def test_an_env_of_the_old_gym_package_gets_the_cause():
    with pytest.raises(ValueError, match="old gym package"):
        make_learner(
            "q-learning",
            type("Mine", (type("Env", (), {"__module__": "gym.core", "step": print, "reset": print}),), {})(),
        )


def test_a_bare_mdp_whose_goal_is_a_free_self_loop():
    P, R = np.zeros((8, 2, 8)), np.full((8, 2), -1.0)
    for state in range(7):
        P[state, 0, max(state - 1, 0)] = P[state, 1, state + 1] = 1
    P[7, :, 7], R[7] = 1, 0
    agent = make_learner("q-learning", MDP.from_arrays(P, R, gamma=1), seed=0).learn(3000)
    assert state_values(agent)[0] == approx(-7, abs=0.05)


def test_a_bare_mdp_has_a_time_limit_so_that_a_trap_does_not_end_learning():
    trap = MDP.from_function(lambda state, action: [(1, "trap", -1)], "start", [0], gamma=0.5)
    assert make_learner("q-learning", trap).learn(3000).episodes == 3


def test_the_authors_own_states_and_actions_are_known_and_saved():
    def transitions(state, step):
        yield 1, (state[0] + step, "on") if state[0] < 12 else None, step

    agent = make_learner("q-learning", MDP.from_function(transitions, (10, "on"), [1, 2]), learning_rate=1)
    task = load_learner(saved(agent), agent="q-learning").task
    assert (task.own_state(1), task.observation_of((12, "on")), task.action_of(0, 2)) == ((11, "on"), 2, 1)
    assert q_values(agent.observe((11, "on"), "2", 5, None))[1].tolist() == [0, 5]
    numbered = make_learner("q-learning", MDP.from_function(lambda s, a: [(1, 1 + s % 3, 0)], 1, [0])).task
    assert (numbered.observation_of(2), numbered.observation_named(2), numbered.observation_named("2")) == (
        1,
        2,
        1,
    )
    with pytest.raises(ValueError, match="Unknown state 0"):
        numbered.observation_of(0)
