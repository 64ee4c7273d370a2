"""What to try next. Settings stand in backticks, in the form that `make` and `--set` both take."""

from __future__ import annotations

import numpy as np

from rl_agents.diagnosis.analysis import Analysis

FINER_FEATURES = (
    "Add features that tell apart the states where the value is lost, "
    'or give each state its own with `policy_kwargs={"features": OneHot()}`.'
)
BREAK_TIES = "Choose at random among the best actions. argmax and max always give the first."
LEARN_OFF_POLICY = (
    "Nothing is wrong if it will go on exploring. For the best greedy policy, "
    "use an off-policy method: `q-learning`."
)


def longer_episodes(steps: int) -> str:
    """For a time limit that is too short."""
    return f"Give the world a longer time limit, such as `max_episode_steps={steps}`."


def worlds_discount(run: Analysis) -> str:
    """For a γ below the world's."""
    return f"Unless you meant that γ, use the world's: `gamma={run.facts.world_gamma:g}`."


def train_for_longer(run: Analysis) -> str:
    """For a run that was on its way."""
    return f"Train for longer, such as `steps={20 * int(run.visits.sum())}`."


def explore_more(run: Analysis) -> str:
    """For states that random moves do not find."""
    if (best := run.solution.values.max()) <= 0:
        return train_for_longer(run)  # values that start at 0 are optimistic already
    if run.facts.kind == "table":
        optimism = float(f"{1.1 * best:.2g}")
        is_deterministic = (np.diff(run.mdp.offsets) <= 1).all() and not run.mdp.noise.any()
        if is_deterministic:  # one try tells all
            settings = f"`exploration=Optimistic({optimism:g}, tries=1)` and `learning_rate=1`"
        else:  # as many as half a run can afford
            tries = int(np.clip(run.visits.sum() / 2 / run.mdp.legal.sum(), 1, 50))
            settings = f"`exploration=Optimistic({optimism:g}, tries={tries})`"
        return f"Have it seek out what it has not tried, with an exploration function: {settings}."
    if run.facts.kind == "policy search":
        return f"Its policy stops trying other actions as it grows sure. {train_for_longer(run)}"
    return f"Explore more, or start the values above any that the world can pay. {train_for_longer(run)}"


def explore_for_longer(run: Analysis) -> str:
    """For an ε that was low too soon."""
    match run.facts.kind:
        case "table" | "linear":
            return "Let ε fall over the whole run: `exploration=EpsilonGreedy(LinearDecay(1, 0))`."
        case "dqn":
            return "Let ε fall over most of the run: `exploration_fraction=0.8`."
    return "Start ε at 1, and lower it slowly over the whole run."


def let_exploration_fall(run: Analysis) -> str:
    """For an ε that stayed high."""
    if run.facts.kind == "dqn":
        return "Let ε fall further: `exploration_final_eps=0.05`."
    return explore_for_longer(run)


def shrinking_steps(run: Analysis) -> str:
    """For a step size that is too large to settle."""
    setting = ": `learning_rate=LinearDecay(0.2, 0)`" if run.facts.kind == "table" else ""
    return f"Let the step size fall towards 0 as the run goes on{setting}."


def larger_steps(run: Analysis) -> str:
    """For a step size that is too small to arrive."""
    setting = ": `learning_rate=LinearDecay(0.5, 0)`" if run.facts.kind == "table" else ""
    return f"Start with a larger step size, and let it fall slowly{setting}."
