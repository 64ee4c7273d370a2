import copy
import pickle

import pytest

from rl_envs.maze.layout import LAYOUTS, Maze

CLEAN = "#####\n#P.-#\n#.#G#\n#####"


def test_cells_are_numbered_row_by_row_without_walls():
    maze = Maze(CLEAN)
    assert maze.coordinates == ((1, 1), (1, 2), (1, 3), (2, 1), (2, 3))
    assert (maze.player, maze.dots, maze.ghosts) == (0, (1, 3), (4,))
    assert maze.exits[0] == {1: 1, 2: 3}
    assert list(maze.distances(3)) == [1, 2, 3, 0, 4]


@pytest.mark.parametrize(
    "typed",
    [
        "\n\n    #####\n    #P.-#\n    #.#G#\n    #####\n    ",
        "#####\n\t#P.-#\n\t#.#G#\n\t#####",
        "\ufeff#####  \r\n#P. #\r\n#.#G#\r\n#####\r\n",
        "  #####\n  #P.-#\n  #.#G#\n  #####\n",
        "%%%%%\n%Po %\n%.%G%\n%%%%%\n",
        "%%%%%\n%P. %\n%o%1%\n%%%%%\n",
        "# # # # #\n# P . - #\n# . # G #\n# # # # #",
    ],
)
def test_text_as_people_type_it(typed):
    assert Maze(typed).text == CLEAN


@pytest.mark.parametrize("layout", [*LAYOUTS, "P\n.", "P . G", "P -\n. G"])
def test_a_maze_is_rebuilt_from_its_text(layout):
    maze = Maze(layout)
    assert Maze(maze.text) == maze == pickle.loads(pickle.dumps(maze)) == copy.deepcopy(maze)


def test_a_maze_cannot_be_changed():
    with pytest.raises(AttributeError):
        Maze("small").text = CLEAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("..G", "no player"),
        ("", "no player"),
        ("P.P", "2 players"),
        ("P-G", "no dots"),
        ("P.#.", "dot in row 1, column 4 is unreachable"),
        ("P.#G", "ghost in row 1, column 4 is unreachable"),
        ("P..\n..", "ragged: row 2 has 2 cells, but row 1 has 3"),
        ("P..\n.x.", "Unknown symbol 'x' in row 2, column 2"),
        ("P.x", "Unknown symbol 'x' in row 1, column 3"),
        ("smal", "Did you mean 'small'"),
        ("P" + "." * 100, "past the limit of 100 × 100"),
        pytest.param("P" + "." * 10**6, "past the limit", id="huge"),
        ("P." + "G" * 33, "33 ghosts"),
        (3, "file or the maze's text"),
    ],
)
def test_errors_name_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Maze(text)


def test_a_layout_can_be_a_file(tmp_path):
    (path := tmp_path / "tiny.lay").write_bytes(b"%%%%%\r\n%Po.%\r\n%%%%%\r\n")
    assert Maze(str(path)).text == Maze(path).text == "#####\n#P..#\n#####"
