import io
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

import rl_agents
import rl_envs
from rl_agents.cli import main
from rl_envs import drawing

SMALL = (320, 200)


def test_a_gif_of_learning_trains_as_learn_does():
    agent = rl_agents.view("icy-spider", "sarsa", steps=2000, save="a.gif", size=SMALL, learning_rate=0.3)
    unwatched = rl_agents.make("sarsa", "icy-spider", seed=0, learning_rate=0.3).learn(2000)
    assert (rl_agents.q_values(agent) == rl_agents.q_values(unwatched)).all()
    with Image.open("a.gif") as gif:
        assert (gif.size, gif.n_frames) == (SMALL, 30)


def test_a_saved_agent_is_replayed_with_a_frame_for_each_step():
    rl_agents.make("q-learning", "chain", seed=0, learning_rate=1.0).learn(500).save("agent.zip")
    with pytest.raises(SystemExit, match="0"):
        main(["view", "chain", "--load", "agent.zip", "--show", "world", "--save", "a.gif"])
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 5  # the start, three moves and the exit


def test_sb3s_pickles_are_opened_only_for_a_named_agent():
    saved = rl_agents.make("dqn", "chain", seed=1)
    saved.save("dqn.zip")
    with pytest.raises(ValueError, match=r"dqn\.zip"):
        rl_agents.view("chain", load="dqn.zip", save="a.png")
    loaded = rl_agents.view("chain", "dqn", load="dqn.zip", save="a.png", size=SMALL)
    assert (rl_agents.q_values(loaded) == rl_agents.q_values(saved)).all()


@pytest.mark.parametrize("world", ["ghost-maze", "CartPole-v1", "Pendulum-v1", "Taxi", "TenArmedBandit"])
def test_any_world_can_be_saved_with_its_default_agent(world):
    assert rl_agents.view(world, steps=4, save="a.png", size=SMALL).num_timesteps == 4
    with Image.open("a.png") as image:
        assert len(np.unique(image)) > 100


def test_the_users_env_and_agent_are_handed_back_as_they_were():
    env = gym.make("CartPole-v1")
    agent = rl_agents.make("a2c", env, seed=0)
    own = agent.env
    assert rl_agents.view(env, agent, save="a.png", size=SMALL) is agent
    assert (env.render_mode, agent.env, agent.num_timesteps) == (None, own, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"save": "taken.png"}, "exists already"),
        ({"save": "a.mp4"}, r"\.png or \.gif"),
        ({"save": None}, "no display.*--save"),
        ({"mode": "repaly"}, "replay"),
        ({"show": "valeus"}, "values"),
        ({"show": "q", "agent": "td"}, "no 'q' overlay"),
        ({"size": (10, 10)}, "size"),
        ({"steps": -1}, "steps"),
        ({"world": "ghost-maze", "exact": True}, "too many states"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(monkeypatch, options, message):
    monkeypatch.setattr("rl_envs.drawing.screen.has_display", lambda: False)
    Path("taken.png").write_text("mine")
    with pytest.raises(ValueError, match=message):
        rl_agents.view(**{"world": "chain", "save": "a.png", **options})
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_agents_draw_their_values_inline():
    env = rl_envs.make("chain")
    agent = rl_agents.make("q-learning", env, seed=0, learning_rate=1.0).learn(500)
    exact = drawing.Overlay([4.58, 6.2, 8, 10], policy=[1, 1, 1, 0], title="QLearning after 500 steps")
    assert np.array_equal(Image.open(io.BytesIO(agent._repr_png_())), drawing.picture(env, exact))
    assert rl_agents.make("linear-q", "ghost-maze")._repr_png_() is None
    assert rl_agents.QLearning()._repr_png_() is None


def test_sb3s_agents_can_be_pictured():
    dqn = rl_agents.make("dqn", "chain", seed=0)
    assert rl_agents.picture(dqn, show="q", size=SMALL).size == SMALL
    assert rl_agents.picture(dqn, show="q") != rl_agents.picture(dqn)
    with pytest.raises(ValueError, match="this agent's states"):
        rl_agents.picture(dqn, "icy-spider")


INVENTORY = f"{Path(__file__).parents[3] / 'examples' / 'inventory.py'}:Inventory"


@pytest.mark.parametrize("world", [INVENTORY, "Blackjack-v1", "access-control"])
def test_a_world_with_no_map_is_shown_beside_its_exact_solution(world):
    agent = rl_agents.view(world, steps=50, exact=True, save="a.png", size=SMALL)
    assert len(np.unique(rl_agents.picture(agent, show="error"))) > 100


def test_a_solution_is_replayed_and_drawn():
    solution = rl_agents.solve("chain")
    assert rl_agents.view("chain", solution, show="world", save="a.gif") is solution
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 5  # the start, three moves and the exit
    assert len(np.unique(rl_agents.picture(solution, show="q"))) > 100


def test_a_world_that_changes_is_drawn_as_it_stands():
    doors = rl_envs.make("dyna-maze", map="S o +1", tiles={"o": {"opens_at": 50}})
    assert rl_agents.view(doors, steps=200, save="a.png", size=SMALL).episodes > 0


class Machine(gym.Env):
    """Pays 1 for ever, so that every state is worth 1/(1 − γ)."""

    observation_space = gym.spaces.Dict(wear=gym.spaces.Discrete(4), queue=gym.spaces.Discrete(5))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return {"wear": 0, "queue": 0}, {}

    def step(self, action):
        self.count = (self.count + 1) % 20
        return {"wear": self.count % 4, "queue": self.count % 5}, 1.0, False, False, {}


def test_the_colour_bar_and_the_axes_say_what_is_drawn(monkeypatch):
    texts = []
    monkeypatch.setattr(drawing.paint, "write", lambda surface, text, *rest, **options: texts.append(text))
    agent = rl_agents.make("q-learning", Machine(), gamma=0.9, learning_rate=1, seed=0).learn(20)
    rl_agents.picture(agent)
    bar = texts.index("V(s)") + 1
    assert texts[bar : bar + 2] == ["1.00", "1.90"]  # after one lap, and not the exact solution's 10
    assert "down: queue · across: wear" in texts
    drawing.picture(Machine(), drawing.Overlay(np.arange(20), limit=(5, 10)))
    assert {"≤ 5.00", "≥ 10.0"} <= {*texts}
