import io
from itertools import combinations

import gymnasium as gym
import numpy as np
import pygame
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import rl_envs
from rl_envs import MDP, Grid, MDPEnv
from rl_envs.building.grid_dynamics import grid_mdp
from rl_envs.drawing import Moment, Overlay, greedy, paint, picture, png, view_for, words

FINITE = [name for name in gym.registry if name.startswith("Course/") and "GhostMaze" not in name]
BLUE, ORANGE, NEUTRAL, BLANK = (66, 144, 212), (232, 126, 36), (247, 246, 242), (205, 207, 211)


def stepped(name, **options):
    env = gym.make(name, **options)
    env.reset(seed=0)
    env.step(0)
    return env


def open_grid(side):
    grid = Grid([["."] * side] * side)
    return MDPEnv(grid_mdp(grid), grid)


def random_mdp(states, actions=2):
    rng = np.random.default_rng(states)
    state, action = np.divmod(np.arange(states * actions), actions)
    outcomes = {"next_state": rng.integers(states, size=state.size), "reward": rng.normal(size=state.size)}
    return MDP(states, actions, state=state, action=action, **outcomes)


def overlays(mdp):
    q = np.random.default_rng(0).normal(0, 30, mdp.legal.shape)
    everything = Overlay(values=q[:, 0], error=q[:, -1], visits=abs(q), policy=q.argmax(1))
    return [None, Overlay(q_values=q, policy=greedy(q), visits=abs(q)), everything]


def centre_of(view, size, state):
    """Found by asking what is under each point, so that clicks and colours must agree."""
    points = [
        (x, y) for x in range(0, size[0], 4) for y in range(0, size[1], 4) if view.state_at((x, y)) == state
    ]
    (left, top), (right, bottom) = np.min(points, axis=0), np.max(points, axis=0)
    return (left + right) // 2, (top + bottom) // 2, right - left


@pytest.fixture
def written(monkeypatch):
    """(surface, text, where it landed or None) for all text that is drawn."""
    calls, write = [], paint.write

    def recording(surface, text, *args, **keywords):
        rect = write(surface, text, *args, **keywords)
        if text:
            calls.append((surface, text, rect))
        return rect

    monkeypatch.setattr(paint, "write", recording)
    return calls


@pytest.mark.parametrize("name", [*FINITE, "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_no_text_overlaps_or_is_lost(name, written):
    view = view_for(stepped(name))
    for overlay in overlays(view.mdp):
        written.clear()
        frame = view.picture(overlay)
        assert frame.shape == (*view.size[::-1], 3)
        assert [text for _, text, rect in written if rect is None and "n = " not in text] == []
        whole = [rect for surface, _, rect in written if rect and surface.get_size() == view.size]
        assert not any(a.colliderect(b) for a, b in combinations(whole, 2))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from(
        [(1, 1), (1, 3), (1, 300), (4, 2), (3, 20), (14, 2), (40, 3), (3000, 2), "Chain", "GridAE"]
    ),
    st.tuples(st.integers(1, 300), st.integers(1, 300)),
)
def test_any_world_stays_inside_any_rectangle(world, size):
    view = view_for(gym.make(f"Course/{world}-v0") if isinstance(world, str) else random_mdp(*world))
    for overlay in overlays(view.mdp):
        surface, rect = pygame.Surface((320, 320), 0, 32), pygame.Rect((10, 7), size)
        view.draw(surface, rect, overlay, moment=Moment(0, 0, 0, 1.0))
        touched = pygame.surfarray.array2d(surface) != 0
        assert touched.sum() == touched[10 : rect.right, 7 : rect.bottom].sum() == size[0] * size[1]


@pytest.mark.parametrize(
    ("name", "state", "compass"),
    [
        ("Course/Book-v0", 0, "NESW"),
        ("FrozenLake-v1", 6, "WSEN"),
        ("CliffWalking-v1", 14, "NESW"),
        ("Course/Chain-v0", 1, "WE"),
        ("Taxi-v4", 241, "SNEW"),
    ],
)
def test_each_action_colours_its_own_side(name, state, compass):
    view, size = view_for(gym.make(name)), (320, 320)
    q = np.zeros(view.mdp.legal.shape)
    q[state, : len(compass)] = [1, -1, 0, -np.inf][: len(compass)]
    frame = view.picture(Overlay(q_values=q), size)
    x, y, side = centre_of(view, size, state)
    for direction, colour in zip(compass, (BLUE, ORANGE, NEUTRAL, BLANK), strict=False):
        right, down = {"N": (0, -1), "E": (1, 0), "S": (0, 1), "W": (-1, 0)}[direction]
        near = frame[y + down * side // 3 - 3 :, x + right * side // 3 - 3 :][:7, :7]
        assert (near == colour).all(axis=2).any(), direction


def test_tied_actions_each_get_an_arrow():
    view, size = view_for(open_grid(1)), (200, 200)
    frame = view.picture(Overlay(policy=greedy([[2, 2, 1, -np.inf]])), size)
    x, y, side = centre_of(view, size, 0)
    reach = side // 4
    around = [frame[y - reach, x], frame[y, x + reach], frame[y + reach, x], frame[y, x - reach]]
    assert [pixel.max() < 80 for pixel in around] == [True, True, False, False]


def test_greedy_ties_are_relative():
    q = [[1e-9, 0, 0], [1e9, 1e9 + 1e-3, -np.inf], [0, 0, 0], [np.nan, 1, 0]]
    assert greedy(q).tolist() == [[1, 0, 0], [0.5, 0.5, 0], [1 / 3] * 3, [0, 1, 0]]


def test_an_illegal_action_points_where_it_acts():
    legal = np.array([[False, True, True]])
    assert Overlay(policy=[0]).arrows(legal).tolist() == [[0, 1, 0]]


@pytest.mark.parametrize("sign", [1, -1])
def test_large_values_of_one_sign_can_be_told_apart(sign):
    values = sign * np.array([0, 600, 605, 610, 615, 620])  # the 0 is a terminal state's
    red, _, blue = Overlay(values=values).colours(values) >> np.array([[16], [8], [0]]) & 255
    assert (np.diff((red if sign > 0 else blue).astype(int)) < -15).all()
    assert Overlay(values=values).ends == tuple(sorted((sign * 600, sign * 620)))
    for from_zero in ([5, 5 + 1e-7], [0, 0, 4.9, 5]):
        assert Overlay(values=sign * np.array(from_zero)).ends == pytest.approx(sorted((0, sign * 5)))


def test_a_shared_limit_gives_equal_values_equal_colours():
    assert Overlay(values=[1, 2], limit=4).colours(1) == Overlay(values=[-1, 4]).colours(1)
    assert Overlay(values=[-1, 2]).colours(1) != Overlay(values=[-1, 4]).colours(1)


def test_an_overlay_keeps_the_numbers_it_was_given():
    values, view = np.arange(4.0), view_for(gym.make("Course/Chain-v0"))
    overlay = Overlay(values=values)
    before = view.picture(overlay)
    values *= -1
    assert not np.array_equal(view.picture(Overlay(values=values)), before)
    assert np.array_equal(view.picture(overlay), before)


def test_clicks_find_cells_and_states():
    view = view_for(gym.make("Course/GridAE-v0"))
    view.draw(pygame.Surface((700, 400)), (300, 50, 300, 340))
    points = [(450 + 90 * right, 225 + 90 * down) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    assert [view.cell_at(point) for point in points] == list(np.ndindex(3, 3))
    assert [view.state_at(point) for point in points] == [None, 0, None, 1, 2, 3, None, 4, None]
    assert view.cell_at((100, 225)) is view.state_at((450, 55)) is None


@pytest.mark.parametrize("world", ["RiverSwim", "long chain", 14, 70])
def test_every_state_can_be_clicked(world):
    if isinstance(world, int):
        view = view_for(random_mdp(world))
    else:
        view = view_for(
            gym.make("Course/Chain-v0", length=25) if " " in world else gym.make("Course/RiverSwim-v0")
        )
    view.picture(size=(400, 300))
    found = {view.state_at((x, y)) for x in range(0, 400, 8) for y in range(0, 300, 8)}
    assert found == {None, *range(view.mdp.n_states)}


def test_clicks_find_arms():
    view = view_for(gym.make("Course/AdBandit-v0"))
    view.picture(size=(600, 400))
    assert list(dict.fromkeys(view.action_at((x, 250)) for x in range(600))) == [None, 0, 1, 2, 3, 4]


def test_a_graph_is_labelled_with_its_dynamics(written):
    picture(gym.make("Course/MaximizationBias-v0"))
    assert {"A", "B", "left", "right", "10 actions", "−0.1 ± 1"} <= {text for _, text, _ in written}


@pytest.mark.parametrize("side", [50, 320])  # cells of several pixels, and of less than one
def test_a_large_grid_keeps_its_colours_and_drops_its_numbers(side, written):
    values = np.repeat([1.0, -1.0], side * side // 2)
    frame = picture(open_grid(side), Overlay(values=values), (320, 320))
    assert (tuple(frame[80, 160]), tuple(frame[240, 160])) == (BLUE, ORANGE)
    assert len(written) == 4  # the title, and the scale's name and ends


def test_the_scale_says_when_it_does_not_reach_a_number_that_is_drawn(written):
    lake = gym.make("FrozenLake-v1", desc=["SFFF", "FFHG"])
    for limit in (None, (2, 5)):
        picture(lake, Overlay(values=[1, 2, 3, 4, 5, 6, 0, 6], limit=limit))
    assert [text for _, text, _ in written if text.startswith(("≤", "≥"))] == ["≤ 2.00", "≥ 5.00"]


def test_awkward_names_and_numbers_are_drawn():
    names = ["a\0b", "line\nbreak", "x" * 100_000, "🕷", "\u200b", "+"]
    mdp = MDP(6, 1, state=range(6), action=[0] * 6, next_state=[1, 2, 3, 4, 5, 0], state_names=names)
    overlay = Overlay(values=[np.nan, np.inf, -np.inf, 1e300, -1e-300, 0])
    assert not np.array_equal(picture(mdp, overlay), picture(mdp))


def test_numbers():
    shown = [words.number(x) for x in (5.178, -0.001, -12.25, 99.99, 6137.9, 2.5e6, -np.inf)]
    assert shown == ["5.18", "0.00", "−12.2", "100", "6138", "2.5e6", "−∞"]
    assert words.number(0.00123, scale=0.01) == "0.0012"
    assert [words.signed(x) for x in (10_000, -0.04, 0)] == ["+10000", "−0.04", "0"]


def test_png_holds_the_picture():
    env = stepped("Course/GhostMaze-v0")
    assert np.array_equal(Image.open(io.BytesIO(png(env, size=(90, 60)))), picture(env, size=(90, 60)))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"values": [1, 2]}, r"values has shape \(2,\), not 4 states"),
        ({"q_values": np.zeros((4, 3))}, "2 actions"),
        ({"q_values": np.zeros(4)}, r"\[state, action\]"),
        ({"policy": [0, 1, 2, 0]}, "actions from 0 to 1"),
        ({"visits": [0, 1, -2, 0]}, "not negative"),
        ({"limit": 0}, "positive"),
    ],
)
def test_a_wrong_overlay_is_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        picture(gym.make("Course/Chain-v0"), Overlay(**fields))


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="no exact model"):
        picture(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="too many states"):
        picture(gym.make("Course/GhostMaze-v0"), Overlay(values=[1]))
    with pytest.raises(ValueError, match="size must be"):
        picture(gym.make("Course/Chain-v0"), size=(10**6, 5))
    with pytest.raises(ValueError, match="out of range"):
        view_for(gym.make("Course/Chain-v0")).picture(moment=Moment(-1))


@pytest.mark.parametrize("size", [None, (640, 560)])
def test_names_of_a_few_words_wrap_and_stay_whole(tmp_path, written, size):
    (path := tmp_path / "shop.csv").write_text(
        "state,action,next_state,probability,reward\n"
        "empty,order a big batch,fully stocked warehouse,1,-20\n"
        "empty,wait,empty,1,-1\n"
        "fully stocked warehouse,sell,low,1,30\n"
        "low,order a big batch,fully stocked warehouse,1,-15\n"
        "low,quit,closed,1,0\n"
        "closed,,,,\n"
    )
    view = view_for(rl_envs.load(path))
    for overlay in overlays(view.mdp):
        written.clear()
        view.picture(overlay, size)
        long = [rect for _, text, rect in written if "big batch" in text or "warehouse" in text]
        # Only whole texts are wrapped, and two lines of 10-pixel type are 23 pixels high.
        assert len(long) >= 3 and all(rect.height >= 23 for rect in long)
        assert not any(a.colliderect(b) for a, b in combinations([rect for *_, rect in written if rect], 2))
