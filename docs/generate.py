"""Writes docs/reference/ from the docstrings, the commands' help and the worlds: `python docs/generate.py`.

A world is drawn only if it has no picture yet, so delete a picture to have it drawn again.
"""

import inspect
import re
import textwrap
from collections import ChainMap
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from types import FunctionType

import docstring_parser
import gymnasium as gym
import typer
from PIL import Image

import rl_agents
import rl_envs
from rl_agents.cli import app
from rl_envs.catalogue import TIME_LIMITS
from rl_envs.drawing import picture
from rl_envs.worlds import GENERATED

REFERENCE = Path(__file__).resolve().with_name("reference")
ROOT = REFERENCE.parents[1]
NOTICE = "<!-- Written by docs/generate.py. Edit the docstrings, and run it again. -->"

# The public names of rl_agents go under these headings, by the module that defines them.
TOPICS = {
    "Making and training agents": ("registry", "training", "agents", "custom", "values"),
    "Exploration and schedules": ("exploration", "schedules"),
    "Features": ("features",),
    "Planning": ("planning",),
    "Evaluating and logs": ("evaluation", "diagnosis", "episodes", "methods"),
    "Experiments and pictures": ("experiments", "plots", "workbench"),
    "Teaching": ("teaching",),
}
# Users are handed these, and do not construct them.
RETURNED = {"Diagnosis", "Episodes", "Grades", "Report", "Results", "Solution", "Transition", "ValueEstimate"}
OBSERVATIONS = {
    "TablePolicy": "Finite ones",
    "LinearPolicy": "Finite ones, or a `Box`. With [features](../../features.md) f, w ← w + α · error · f",
    "MlpPolicy": "Finite ones, or a `Box`. Each update is one Adam step on the squared error",
}
WORLDS = [*TIME_LIMITS, "GhostMaze"]
SOLVED = {"AccessControl", "CarRental", "DeepSea", "Gambler", "Inventory"}  # bare, these are only blank boxes


def prose(text):
    """Docstring text as Markdown. Outside backticks, the star of V* must not start italics."""
    return re.sub(r"(`[^`]*`)|([*<])", lambda found: found[1] or "\\" + found[2], text or "")


def item(name, text):
    return f"- {name}: {' '.join(prose(text).split())}" if text else f"- {name}"


def parse(thing):
    return docstring_parser.parse(inspect.getdoc(thing) or "", docstring_parser.Style.GOOGLE)


def examples(doc):
    return [f"```pycon\n{example.description}\n```" for example in doc.examples]


def described(thing):
    """A docstring as Markdown paragraphs."""
    doc = parse(thing)
    return [
        prose(doc.description).strip(),
        "\n".join(item(f"`{param.arg_name}`", param.description) for param in doc.params),
        *(
            f"**Returns:** {prose(': '.join(filter(None, [r.type_name, r.description])))}"
            for r in doc.many_returns
        ),
        *(f"**Raises** `{error.type_name}`: {prose(error.description)}" for error in doc.raises),
        *examples(doc),
    ]


def call(name, thing):
    """How to call it, without the types, which editors show."""
    parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return "\n".join(["```text", *textwrap.wrap(f"{name}{bare}", 88, subsequent_indent="    "), "```"])


def members(owner):
    """The public methods and properties that a class, or a base of it in rl_envs, defines and documents."""
    bases = [base for base in owner.__bases__ if base.__module__.startswith("rl_envs")]
    for name, member in ChainMap(*map(vars, [owner, *bases])).items():
        is_code = isinstance(member, FunctionType | classmethod | property | cached_property)
        if is_code and member.__doc__ and not name.startswith("_"):
            yield name, getattr(owner, name)


def is_constructed(name, thing):
    return name not in RETURNED and not (inspect.isclass(thing) and issubclass(thing, Exception))


def entry(name, thing, level):
    parts = [f"{level} {name}", call(name, thing) if is_constructed(name, thing) else "", *described(thing)]
    found = dict(members(thing)) if inspect.isclass(thing) else {}
    methods = {key: member for key, member in found.items() if callable(member)}
    parts.append(
        "\n".join(item(f"`.{key}`", parse(found[key]).description) for key in found if key not in methods)
    )
    for key, method in methods.items():
        parts += [f"{level}# {name}.{key}", call(key, method), *described(method)]
    return parts


def public(package):
    return {name: getattr(package, name) for name in sorted(package.__all__, key=str.swapcase)}


def agents():
    classes = [thing for thing in public(rl_agents).values() if inspect.isclass(thing)]
    named = [kind for kind in classes if issubclass(kind, rl_agents.Agent) and hasattr(kind, "name")]
    return sorted(named, key=lambda kind: kind.name)


def envs_page():
    entries = (entry(name, thing, "##") for name, thing in public(rl_envs).items())
    return ["# rl_envs", "Worlds and their models.", *(part for parts in entries for part in parts)]


def agents_api_page():
    parts = ["# rl_agents", "Each agent's class has [a page of its own](agents.md)."]
    topic_of = {module: topic for topic, modules in TOPICS.items() for module in modules}
    names = {name: thing for name, thing in public(rl_agents).items() if thing not in agents()}
    for topic in TOPICS:
        parts.append(f"## {topic}")
        for name, thing in names.items():
            if topic_of[thing.__module__.split(".")[1]] == topic:
                parts += entry(name, thing, "###")
    return parts


def agent_page(kind):
    doc, rule = parse(kind), kind.rule_class
    source = rule.__module__.replace(".", "/") + ".py"
    options = [
        item(f"`{p.arg_name}={kind.options[p.arg_name].default!r}`", p.description) for p in doc.params
    ]
    if "TablePolicy" in kind.policies:
        usual = rl_agents.make_learner(kind.name, "chain", policy="TablePolicy")
        shared = {"learning_rate": rule.uses_step_size, "exploration": kind.takes_exploration}
        options += [f"- `{key}={getattr(usual, key)!r}`, with a table" for key in shared if shared[key]]
    if kind.policies == ("MlpPolicy",):
        options.append(
            "- The network brings [default settings of its own](../../features.md#use-a-neural-network)"
        )
    elif "LinearPolicy" in kind.policies and kind.takes_exploration:
        options.append("- Features bring [default settings of their own](../../details/features.md#defaults)")
    return [
        f"# {kind.name}",
        prose(doc.description).strip(),
        f'Make it with `rl_agents.make("{kind.name}", env)`, or as the class `rl_agents.{kind.__name__}`.',
        "## Rule",
        prose(parse(rule).description).strip(),
        f"The target is {prose(rule.target.__doc__)}." if "target" in vars(rule) else "",
        f"The code is [`{rule.__name__}`](../../../{source}).",
        "## Options",
        "\n".join(options),
        "It also takes [the settings of every agent](../rl_agents.md#learner).",
        "## Spaces",
        "Actions are `Discrete`. The default value function comes first.",
        "| `policy=` | Observations |\n|---|---|\n"
        + "\n".join(f'| `"{policy}"` | {OBSERVATIONS[policy]} |' for policy in kind.policies),
        "## Example",
        *examples(doc),
    ]


def agents_page():
    rows = [
        item(f"[`{kind.name}`](agents/{kind.name}.md)", parse(kind).short_description) for kind in agents()
    ]
    return ["# Each agent", "\n".join(rows), "`dqn`, `ppo` and `a2c` are [SB3's own](../baselines.md)."]


def commands_page():
    parts = ["# Commands", "`course-rl COMMAND --help` prints the same."]
    for name, command in typer.main.get_command(app).commands.items():
        arguments, rows = [], []
        for param in command.params:
            if param.param_type_name == "argument":
                word = param.name.upper() + "..." * (param.nargs == -1)
                arguments.append(word if param.required else f"[{word}]")
            else:
                word = ", ".join(param.opts + param.secondary_opts)
            default = param.default
            shown = default is not None and default is not False and default not in ("", [], ())
            words = [param.help, shown and f"The default is `{default}`."]
            rows.append(item(f"`{word}`", " ".join(filter(None, words))))
        usage = " ".join(["course-rl", name, *arguments, "[OPTIONS]"])
        parts += [
            f"## {name}",
            f"```text\n{usage}\n```",
            prose(inspect.cleandoc(command.help)),
            "\n".join(rows),
        ]
    return parts


def gallery_page():
    parts = [
        "# Gallery of worlds",
        "[Worlds](../worlds.md) shows how to use them. Some that have no map are drawn with their V\\*.",
    ]
    for name in WORLDS:
        env = gym.make(f"Course/{name}-v0")
        world, file = env.unwrapped, ROOT / "rl_envs" / "worlds" / f"{name}.toml"
        if file.exists():
            comments = takewhile(lambda line: line.startswith("#"), file.read_text("utf-8").splitlines())
            about, options = " ".join(line.lstrip("# ") for line in comments), {}
        else:
            maker = GENERATED.get(name, type(world))
            about, options = parse(maker).short_description, getattr(maker, "__kwdefaults__", {})
        facts = [f"`Course/{name}-v0`", f"time limit: {env.spec.max_episode_steps:,}"]
        if mdp := getattr(world, "mdp", None):
            facts.append(f"γ = {mdp.gamma:g}, states: {mdp.n_states:,}, actions: {mdp.n_actions}")
        short = [
            f"`{key}={value!r}`" for key, value in options.items() if key != "gamma" and len(repr(value)) < 40
        ]
        parts += [f"## {name}", f"![{name}](images/{name}.png)", prose(about), ", ".join(facts) + "."]
        parts.append(f"Options: {', '.join(short)}." if short else "")
    return parts


def draw(name, path):
    env = gym.make(f"Course/{name}-v0")
    env.reset(seed=0)
    image = Image.fromarray(picture(env, rl_agents.solve(env).overlay if name in SOLVED else None))
    image.thumbnail((420, 280), Image.Resampling.LANCZOS)
    image.quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def pages():
    """The text of each page, by its path under docs/reference/."""
    parts = {
        "rl_envs.md": envs_page(),
        "rl_agents.md": agents_api_page(),
        "commands.md": commands_page(),
        "gallery.md": gallery_page(),
        "agents.md": agents_page(),
        **{f"agents/{kind.name}.md": agent_page(kind) for kind in agents()},
    }
    return {path: "\n\n".join(filter(None, [*page, NOTICE])) + "\n" for path, page in parts.items()}


if __name__ == "__main__":
    written = pages()
    for old in REFERENCE.rglob("*.md"):
        old.unlink()
    for folder in ("agents", "images"):
        (REFERENCE / folder).mkdir(parents=True, exist_ok=True)
    for path, text in written.items():
        (REFERENCE / path).write_text(text, "utf-8", newline="\n")
    for name in WORLDS:
        if not (image := REFERENCE / "images" / f"{name}.png").exists():
            draw(name, image)
