"""`course-rl explain` and `figure`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rl_agents.cli.common import (
    WORLD_HELP,
    AsJson,
    Gamma,
    WorldOptions,
    make_world,
    number_option,
    print_json,
)

Method = Annotated[
    str,
    typer.Argument(
        help="direct-evaluation, td, q-learning, sarsa, model-estimation, approximate-q, value-iteration or "
        "policy-iteration."
    ),
]


def explain(
    method: Method,
    episodes: Annotated[Path | None, typer.Option(help="A CSV log of episodes.")] = None,
    sample: Annotated[
        list[str] | None,
        typer.Option(
            "--sample", "--samples", metavar="S,A,S′,R", help="A step, in place of a log. Repeat it."
        ),
    ] = None,
    world: Annotated[str | None, typer.Option(help=WORLD_HELP)] = None,
    actions: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[STATE=]A,B",
            help="With no world, the legal actions: left,right in all states, or B=left,right in one.",
        ),
    ] = None,
    gamma: Gamma = None,
    alpha: Annotated[
        str | None, typer.Option("--alpha", "--learning-rate", help="The step size, or 1/n. [default: 0.5]")
    ] = None,
    initial: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]NUMBER",
            help="A starting value: 1 for all, C=4, 'C,east=4', or a feature's weight.",
        ),
    ] = None,
    policy: Annotated[
        list[str] | None, typer.Option(metavar="STATE=ACTION", help="The policy to follow, or to start from.")
    ] = None,
    features: Annotated[
        Path | None, typer.Option(help="A CSV file of state, action, feature and value.")
    ] = None,
    sweeps: Annotated[int | None, typer.Option(help="Sweeps of value iteration. [default: 3]")] = None,
    steps: Annotated[
        int | None, typer.Option(help="Steps to take in the world, with no log. [default: 20]")
    ] = None,
    epsilon: Annotated[
        float | None, number_option(help="How often those steps explore. [default: 0.1]")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The seed of those steps. [default: 0]")] = None,
    option: WorldOptions = None,
    format: Annotated[str, typer.Option("--format", "-f", help="text, markdown, latex or html.")] = "text",
    as_json: AsJson = False,
) -> None:
    """Show each update of a method as a lecturer would write it, and then the final table."""
    from rl_agents.teaching.documents.document import render
    from rl_agents.teaching.explain import explanation
    from rl_agents.teaching.explain.samples import parse_samples

    if sample and episodes:
        raise ValueError("Give --episodes or --sample, not both.")
    if option and world is None:
        raise ValueError("--option sets an option of the world, so it needs --world.")
    worked = explanation.explain(
        method,
        parse_samples(";".join(sample)) if sample else episodes,
        world=None if world is None else make_world(world, option),
        gamma=gamma,
        learning_rate=alpha,
        initial=dict(map(_starting_value, initial)) if initial else None,
        policy=_policy(policy),
        features=features,
        actions=_legal_actions(actions) if actions else None,
        epsilon=epsilon,
        sweeps=sweeps,
        steps=steps,
        seed=seed,
    )
    if as_json:
        print_json(worked.to_dict())
    else:
        print(render([worked], format), end="")


def figure(
    world: Annotated[str, typer.Argument(help=WORLD_HELP)],
    out: Annotated[Path, typer.Argument(help="A file that ends in .svg, .pdf or .png.")],
    show: Annotated[
        str, typer.Option(help="values, q-values or policy, with commas between several. Or world: the map.")
    ] = "values,policy",
    sweep: Annotated[int | None, typer.Option(help="After so many sweeps. By default, the optimum.")] = None,
    method: Annotated[
        str, typer.Option(help="What sweeps: value-iteration, policy-iteration or policy-evaluation.")
    ] = "value-iteration",
    policy: Annotated[
        list[str] | None, typer.Option(metavar="STATE=ACTION", help="A policy to show, with its own values.")
    ] = None,
    gamma: Gamma = None,
    option: WorldOptions = None,
) -> None:
    """Draw values, Q-values or a policy for a slide, with no agent and no caption."""
    from rl_agents.teaching import figures

    layers = [layer.strip() for layer in show.split(",")]
    env = make_world(world, option)
    figures.figure(env, layers, sweep=sweep, method=method, gamma=gamma, policy=_policy(policy)).save(out)
    print(f"The figure is in {out}.")


def _starting_value(text: str) -> tuple[str | None, float]:
    from rl_envs.support.cells import read_number

    name, _, value = text.rpartition("=")
    try:
        return name.strip() or None, read_number(value)
    except ValueError:
        raise ValueError(f"A starting value is written 4, C=4 or C,east=4, not {text!r}.") from None


def _policy(texts: list[str] | None) -> dict[str, str] | None:
    policy = {}
    for text in texts or ():
        state, equals, action = text.rpartition("=")
        if not equals:
            raise ValueError(f"A policy is written STATE=ACTION, not {text!r}.")
        policy[state.strip()] = action.strip()
    return policy or None


def _legal_actions(texts: list[str]) -> dict[str | None, list[str]]:
    legal: dict[str | None, list[str]] = {}
    for text in texts:
        state, _, names = text.rpartition("=")
        legal.setdefault(state.strip() or None, []).extend(filter(None, map(str.strip, names.split(","))))
    return legal
