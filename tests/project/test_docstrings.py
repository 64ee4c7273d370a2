"""The docstrings are complete, their examples run, and the reference is made from them."""

import doctest
import importlib
import inspect
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import docstring_parser
import pytest

import rl_agents
import rl_envs

ROOT = Path(__file__).parents[2]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("rl_*/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.fixture(scope="module")
def reference():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "generate.py")))


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(importlib.import_module(module), optionflags=flags)
    assert result.attempted
    assert not result.failed


def words_of(thing):
    """The arguments that a docstring lists, and the words that it puts in backticks."""
    text = inspect.getdoc(thing) or ""
    listed = [param.arg_name for param in docstring_parser.parse(text, docstring_parser.Style.GOOGLE).params]
    return set(re.findall(r"\w+", " ".join(listed + re.findall(r"`[^`]*`", text))))


@pytest.mark.parametrize("package", [rl_envs, rl_agents], ids=lambda package: package.__name__)
def test_each_public_name_has_a_docstring_that_names_its_arguments(package, reference):
    """It may leave them to another public name that it mentions, as `value_iteration` does to `solve`."""
    names, unnamed = reference.public(package), {}
    for name, thing in names.items():
        assert inspect.getdoc(thing), name
        if reference.is_constructed(name, thing):
            words = words_of(thing)
            relatives = [names[word] for word in words & names.keys()] + list(getattr(thing, "__mro__", ()))
            words = words.union(*map(words_of, relatives))
            unnamed[name] = inspect.signature(thing).parameters.keys() - words
    assert not {name: arguments for name, arguments in unnamed.items() if arguments}


def test_the_reference_is_up_to_date(reference):
    folder, advice = reference.REFERENCE, "Run: python docs/generate.py"
    stored = {page.relative_to(folder).as_posix(): page.read_text("utf-8") for page in folder.rglob("*.md")}
    written = reference.pages()
    assert not [path for path in stored | written if stored.get(path) != written.get(path)], advice
