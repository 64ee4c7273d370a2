import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rl_envs
from rl_envs import MDP, MDPEnv, Tile
from rl_envs.building.inspection import finite_world
from rl_envs.files import table_format, world_file
from rl_envs.files.grid_format import GRID_KEYS

FINITE = [world for world in gym.registry if world.startswith("Course/") and "GhostMaze" not in world]
GRID = '''# a pond
gamma = 0.9
slip = 0.25
map = """
S ~ F

. # -1
"""
[tiles]
"~" = { slip = 0.5 }
F = { exit = 10 }
'''
TABLE = """states = ["cool", "warm", "end"]
actions = ["slow", "fast"]
start = "warm"
transitions = [
    { state = "cool", action = "slow", next_state = "cool", reward = 1 },  # { a comment }
    { state = "warm", action = "fast", next_state = "end", probability = 0.5 },
    { state = "warm", action = "fast", next_state = "cool", probability = 0.5, noise = 2 },
]
"""


@pytest.fixture
def load(tmp_path):
    def load_text(text, **overrides):
        (tmp_path / "world.toml").write_bytes(text.encode())
        return rl_envs.load(tmp_path / "world.toml", **overrides)

    return load_text


def whole(world):
    mdp, time_limit, grid = finite_world(world)
    arrays = "offsets probability next_state reward noise terminated start legal mask terminal exits".split()  # noqa: SIM905
    described = {name: getattr(mdp, name).tolist() for name in arrays}
    return described, mdp.gamma, mdp.state_names, mdp.action_names, time_limit, grid


def test_the_book_sample_is_the_book_world(samples):
    assert rl_envs.load(samples / "book.toml").unwrapped.P == gym.make("Course/Book-v0").unwrapped.P


def test_the_pond_sample(samples):
    env = rl_envs.load(samples / "pond.toml").unwrapped
    assert env.P[0][1] == [(1, 1, -0.1, False)]
    assert env.P[2][1] == [(0.8, 3, -0.1, False), (0.1, 2, -0.1, False), (0.1, 6, -0.1, False)]
    assert env.P[env.mdp.state_index("O")][0] == [(1, 6, -10, True)]
    assert env.grid.tiles["~"].look == "ice"


def test_keywords_override_the_file(load):
    env = load(GRID, gamma=0.5, slip=0, tiles={"F": {"exit": 3}}, max_episode_steps=9)
    assert (env.unwrapped.mdp.gamma, env.spec.max_episode_steps) == (0.5, 9)
    assert env.unwrapped.P[0][1] == [(1, 1, 0, False)]
    assert env.unwrapped.P[2][0] == [(1, 2, 3, True)]
    assert load(TABLE, start={"cool": 0.25, "warm": 0.75}).unwrapped.mdp.start.tolist() == [0.25, 0.75, 0]


def test_a_csv_table_takes_gamma_start_and_a_time_limit(samples):
    env = rl_envs.load(samples / "racing_car.csv", gamma=0.5, start="warm", max_episode_steps=3)
    assert (env.unwrapped.mdp.gamma, env.reset()[0], env.spec.max_episode_steps) == (0.5, 1, 3)
    with pytest.raises(ValueError, match="Unknown option 'slip'"):
        rl_envs.load(samples / "racing_car.csv", slip=0.1)


def test_a_file_has_a_time_limit_unless_it_is_lifted(load):
    assert load(GRID).spec.max_episode_steps == 1000
    assert load(GRID, max_episode_steps=-1).spec.max_episode_steps is None


def test_the_spec_outlives_the_file(load, tmp_path):
    env = load(GRID)
    (tmp_path / "world.toml").unlink()
    assert whole(gym.make(env.spec)) == whole(env)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("# a pond", "\ufeff```toml"),
        ("\n", "\r\n"),
        ("gamma = 0.9", "Gamma =\xa00,9  # = 1/3"),
        ("slip = 0.25", "slip = 1/4"),
        ("slip = 0.25", 'slip = "25%"'),
        ("{ slip = 0.5 }", "{ SLIP = 0,5, slip-to = 'Both' }"),
        ("-1", "−1,0"),
        ("S ~ F", "\tS\t~   F  "),
        ("S ~ F\n\n. # -1", "S~F\n.#-1"),
        ('"""\nS ~ F\n\n. # -1\n"""', '["S ~ F", [".", "#", -1]]'),
    ],
)
def test_a_grid_as_people_type_it(load, clean, typed):
    assert whole(load(GRID.replace(clean, typed)))[:-1] == whole(load(GRID))[:-1]


def test_letter_case_in_a_table_matters_only_where_it_tells_states_apart(load):
    assert whole(load(TABLE.replace('state = "warm"', 'State = "WARM"'))) == whole(load(TABLE))
    assert load(TABLE.replace("warm", "Cool")).reset()[0] == 1


@pytest.mark.parametrize(
    ("text", "right", "wrong", "message"),
    [
        (GRID, ". # -1", ". # -1 .", "line 7: The map is ragged: row 2 has 4 cells, but row 1 has 3"),
        (GRID, ". # -1", ". X -1", "line 7: Unknown map symbol 'X'"),
        (GRID, "-1", "-1,000", "line 7: '-1,000' could be thousands or a decimal"),
        (GRID, '"""\nS ~ F', '"""S ? F', "line 4: Unknown map symbol '\\?'"),
        (GRID, "gamma", "gama", "line 2: Unknown key 'gama'. Did you mean 'gamma'"),
        (GRID, "gamma = 0.9", "gamma = nan", "line 2: gamma must be a finite number"),
        (GRID, "gamma = 0.9", "gamma = 0.9 0.8", "not valid TOML.*line 2.*gamma = 0.9 0.8"),
        (GRID, "gamma = 0.9", "version = 3\nfuture = 1", "line 2: The file is version 3"),
        (GRID, "slip = 0.25", "slip = 25", "line 3: slip must be from 0 to 1"),
        (GRID, "slip = 0.25", "GAMMA = 1", "given twice"),
        (GRID, "slip = 0.5", "slip = -1", "line 10: Tile '~': slip must be from 0 to 1"),
        (GRID, "exit = 10", "exits = 10", "line 11: Tile 'F': Unknown key 'exits'. Did you mean 'exit'"),
        (GRID, "exit = 10", "wind = 1", "line 11: Tile 'F': wind must be"),
        (
            GRID,
            "exit = 10",
            "teleport = 'Z'",
            "line 11: Tile 'F' teleports to 'Z', which must be on the map once",
        ),
        (GRID, "exit = 10 }", "exit = 10 }\nstep_reward = -1", "line 12: .* goes above \\[tiles\\]"),
        (GRID, "S ~ F\n\n. # -1", "# #", "line 4: The map is all walls"),
        (GRID, "S ~ F\n\n. # -1", "", "line 4: The map is empty"),
        (
            TABLE,
            "0.5, noise",
            "0.4, noise",
            "line 6: In state 'warm', action 'fast', probabilities sum to 0.9, not 1",
        ),
        (TABLE, "noise = 2", "noise = -2", "line 7: .*noise is -2"),
        (TABLE, "noise = 2", "nois = 2", "line 7: Unknown key 'nois'"),
        (
            TABLE,
            'next_state = "end"',
            'next_state = "ned"',
            "line 6: Unknown state 'ned'. Did you mean 'end'",
        ),
        (TABLE, 'action = "slow", ', "", "line 5: The transition has no action"),
        (
            TABLE,
            'start = "warm"',
            "start = { warm = 0.5 }",
            "line 3: start must be probabilities that sum to 1",
        ),
        (TABLE, '"warm", "end"', '"warm", "warm"', "line 1: The state name 'warm' is used twice"),
        ("", "", "", "no map"),
        ("a = x", "x", "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_gets_its_line_and_its_cause(load, text, right, wrong, message):
    with pytest.raises(ValueError, match=f"^world.toml.*{message}"):
        load(text.replace(right, wrong))


def test_a_wrong_override_is_not_blamed_on_the_file(load):
    with pytest.raises(ValueError, match="option slip: slip must be from 0 to 1"):
        load(GRID, slip=2)


def test_files_that_are_not_worlds(tmp_path):
    with pytest.raises(FileNotFoundError):
        rl_envs.load(tmp_path / "missing.toml")
    (tmp_path / "wide.toml").write_text(GRID, "utf-16")
    with pytest.raises(ValueError, match="not UTF-8"):
        rl_envs.load(tmp_path / "wide.toml")


def test_size_limits(load, monkeypatch, tmp_path):
    with pytest.raises(ValueError, match="past the limit of 4,000,000"):
        load(GRID, map=[(".",) * 3000] * 3000)
    with pytest.raises(ValueError, match="past the limit of 4,000,000"):
        load(GRID, map=["." * 3000] * 3000)
    monkeypatch.setattr(table_format, "MAX_TRANSITIONS", 5)
    with pytest.raises(ValueError, match="limit of 5"):
        rl_envs.save(gym.make("FrozenLake-v1"), tmp_path / "lake.toml")
    monkeypatch.setattr(world_file, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="past the limit of 10"):
        load(GRID)


SMALLER = {
    "Course/CarRental-v0": {"cars": 3, "most_moved": 2},
    "Course/Gambler-v0": {"goal": 20},
    "Course/Inventory-v0": {"capacity": 6},
    "Course/Racetrack-v0": {"track": "...F\n..##\nSS##"},
}


@pytest.mark.parametrize("world", [*FINITE, "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_every_finite_world_reads_back_whole(world, tmp_path):
    env = gym.make(world, **SMALLER.get(world, {}))
    rl_envs.save(env, tmp_path / "saved.toml")
    assert whole(rl_envs.load(tmp_path / "saved.toml")) == whole(env)


def test_a_grid_that_does_not_match_the_mdp_is_left_out(tmp_path):
    book, other = (gym.make("Course/Book-v0", slip=slip).unwrapped for slip in (0.2, 0.3))
    rl_envs.save(MDPEnv(other.mdp, book.grid), tmp_path / "saved.toml")
    assert whole(rl_envs.load(tmp_path / "saved.toml")) == whole(other.mdp)


def test_save_does_not_write_toml_under_another_name(tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.toml"):
        rl_envs.save(gym.make("Course/Chain-v0"), tmp_path / "chain.csv")


awkward_text = st.text(st.sampled_from("aA1 .,/=\"'\\#{[`\n\r\xa0é"), max_size=5)


@given(st.lists(awkward_text, min_size=1, max_size=4, unique=True), st.integers(0, 2**32))
@settings(max_examples=60, derandomize=True, deadline=None)
def test_any_mdp_with_any_names_reads_back_whole(tmp_path_factory, names, seed):
    rng, n = np.random.default_rng(seed), len(names)
    P = rng.dirichlet(np.ones(n), (n, n)) * (rng.random((n, n, 1)) < 0.6)
    size = np.count_nonzero(P)
    details = {"noise": rng.random(size), "terminated": rng.random(size) < 0.3, "exits": [0]}
    start = rng.dirichlet(np.ones(n))
    mdp = MDP.from_arrays(
        P,
        rng.normal(size=P.shape),
        layout="state-first",
        start=start,
        state_names=names,
        action_names=names,
        **details,
    )
    path = tmp_path_factory.getbasetemp() / "any.toml"
    rl_envs.save(MDPEnv(mdp), path)
    assert whole(rl_envs.load(path)) == whole(mdp)


VALUES = [
    "true",
    "false",
    "[]",
    "{}",
    '""',
    "[[]]",
    "[{}]",
    "[1, 2]",
    "{ a = [] }",
    "-1",
    "0",
    "inf",
    "9" * 400,
]
VALUES += [
    '"S"',
    '"cool"',
    '["cool"]',
    "1979-05-27",
    "1/0",
    '" "',
    '{ "" = {} }',
    "{ cool = ['slow'] }",
    "1e308",
]
KEYS = ["version", "max_episode_steps", *GRID_KEYS, *table_format.TABLE_KEYS, *vars(Tile())]
KEYS += ["state", "action", "probability", "terminated"]


@st.composite
def damaged_files(draw):
    text = draw(st.sampled_from([GRID, TABLE]))
    for _ in range(draw(st.integers(1, 2))):
        key, value = draw(st.sampled_from(KEYS)), draw(st.sampled_from(VALUES))
        at = draw(st.integers(0, len(text)))
        edits = [
            f"{key} = {value}\n" + text.replace(f"\n{key} =", "\n#"),
            text.replace("{ ", f"{{ {key} = {value}, ", 1),
            text[:at] + draw(awkward_text) + text[at + draw(st.integers(0, 20)) :],
            f"{key} = {value}",
        ]
        text = draw(st.sampled_from(edits))
    return text


@given(damaged_files())
@settings(max_examples=400, derandomize=True, deadline=None)
def test_a_damaged_file_gives_a_world_or_a_value_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    path.write_bytes(text.encode())
    try:
        env = rl_envs.load(path)
    except ValueError as error:
        assert str(error).startswith("damaged.toml")
    else:
        assert env.reset(seed=0)[0] in env.observation_space
        assert np.isfinite(env.step(0)[1])
