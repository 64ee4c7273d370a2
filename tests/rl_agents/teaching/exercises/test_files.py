import json

import rl_agents


def test_files_are_separate_and_never_silently_replaced(tmp_path, run):
    command = ["exercise", "td", "--format", "markdown", "--out", tmp_path]
    assert run(*command, "--seed", 1)[0] == 0
    problem = tmp_path / "problems" / "td-001.md"
    assert problem.read_text("utf-8") == rl_agents.exercise("td", 1).problem.markdown()
    status, _, error = run(*command, "--seed", 2, "--count", 2)
    assert (status, "exists already" in error) == (1, True)
    assert [path.name for path in tmp_path.glob("problems/*")] == ["td-001.md"]
    assert (tmp_path / "keys" / "td-001-key.md").exists()
    assert run(*command, "--seed", 2, "--overwrite")[0] == 0
    assert problem.read_text("utf-8") == rl_agents.exercise("td", 2).problem.markdown()


def test_a_graded_format_gets_a_seed_that_nobody_can_guess(tmp_path, run):
    _, _, said = run("exercise", "bandits", "--format", "qti", "--out", tmp_path)
    seed = json.loads((tmp_path / "keys" / "bandits.json").read_text())["recipe"]["seed"]
    assert (said, seed > 0) == (f"The seed is {seed}.\n", True)
    assert [path.name for path in tmp_path.iterdir()] == ["keys"]


def test_a_sheet_is_not_marked_once_its_world_has_changed(tmp_path, run):
    world = tmp_path / "mine.toml"
    world.write_text('gamma = 0.5\nstep_reward = -1\nmap = ". . . +8"')
    run("exercise", "td", "--world", world, "--level", 1, "--out", tmp_path / "quiz")
    assert "Score: 0 of 6" in run("mark", tmp_path / "quiz", "--answers", ";;;;;")[1]
    world.write_text(world.read_text().replace("+8", "+9"))
    assert "no longer come out" in run("mark", tmp_path / "quiz", "--answers", ";;;;;")[2]


def test_a_folder_of_graded_sheets_takes_a_seed_that_nobody_can_guess(tmp_path, run):
    for name in "ab":
        run("exercise", "bandits", "--out", tmp_path / name)
    seeds = {json.loads(path.read_text())["recipe"]["seed"] for path in tmp_path.glob("*/keys/*.json")}
    assert len(seeds - {0}) == 2
    assert "a .txt file" in run("exercise", "td", "--out", tmp_path / "quiz.pdf")[2]
