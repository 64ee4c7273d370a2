"""The graduate assignment among the examples, at a tiny size."""

import runpy
from pathlib import Path

from matplotlib.figure import Figure

FIGURES = ("convergence", "value-iteration", "policy-iteration", "learning", "maps", "sweep")


def test_the_assignment_gives_blackjacks_optimum_and_every_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)  # drawing would take most of the time
    main = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "assignment.py"))["main"]
    main(hands=10, samples=1, steps=50, seeds=1, evaluations=1, eval_episodes=2, workers=1)
    assert "-0.0431" in capsys.readouterr().out
    names = {f"{world}-{figure}.png" for world in ("blackjack", "cartpole") for figure in FIGURES}
    assert {path.name for path in tmp_path.iterdir()} == names
