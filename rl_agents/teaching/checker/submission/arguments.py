"""Choosing the arguments for a student's function: from the user, the checker, or the file's own call."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

from rl_agents.teaching.checker.report import UnknownParameter
from rl_agents.teaching.checker.submission.roles import SETTINGS, parameters_of, role_of

if TYPE_CHECKING:
    from rl_agents.teaching.checker.submission.candidate import Candidate

_REPLACES_A_DEFAULT = (*SETTINGS, "n_features", "env", "P", "features", "explore", "show")
_OWN_COMES_FIRST = ("Q", "V", "decay", "nothing")  # as the file knows what kind of thing it expects
# What a parameter could be. There is at most one of each of the first kind.
_MAIN_ROLES = ("env", "P", "R", "gamma", "alpha", "epsilon", "episodes", "theta")
_OTHER_ROLES = (
    *("max_steps", "show", "decay", "n_states", "n_actions", "actions", "states", "terminals"),
    *("Q", "V", "policy", "policy_table", "nothing"),
)


def arguments_for(
    candidate: Candidate, code: Any, offers: Mapping[str, Any], known: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """Those for a part of the candidate: the `known` ones and the user's by name, and the rest by role."""
    arguments, by_name = {}, {**candidate.options, **known}
    for name, parameter in parameters_of(code).items():
        role = candidate.role_of(name) or ""
        kind = Real | None if role in SETTINGS else bool if role in ("explore", "show") else object
        if name in by_name:
            arguments[name] = by_name[name]
        elif parameter.default is parameter.empty:
            arguments[name] = _needed(candidate, code, name, offers)
        elif role in _REPLACES_A_DEFAULT and role in offers and isinstance(parameter.default, kind):
            arguments[name] = offers[role]
    return arguments


def _needed(candidate: Candidate, code: Any, name: str, offers: Mapping[str, Any]) -> Any:
    """The likeliest argument for a parameter with no default. Others are noted, to be tried later."""
    role, meanings = candidate.role_of(name) or "", candidate.meanings
    if role == "config":
        return Config(candidate, offers)
    if role == "agent" and candidate.agent:
        candidate.agent.meanings = meanings
        return candidate.agent.call(offers)
    if name in meanings.guessed and role in offers:
        return offers[role]

    # One letter may stand for several things, and a table or a policy may be of several kinds.
    is_unsure = role not in offers or (len(name) == 1 and name not in "PQV" and role == role_of(name))
    if is_unsure:
        known = [each for each in parameters_of(code) if len(each) > 1 or each in meanings.guessed]
        taken = set(map(candidate.role_of, known))
        roles = [*(each for each in _MAIN_ROLES if each not in taken), *_OTHER_ROLES]
        meanings.note_unresolved(name, [each for each in roles if each in offers])
    elif role == "policy":
        meanings.note_unresolved(name, ["own", "policy_table"] if "policy_table" in offers else ["own"])
    elif role in _OWN_COMES_FIRST:
        meanings.note_unresolved(name, [role])
    own = candidate.own_argument(code.__name__, name) if is_unsure or role in _OWN_COMES_FIRST else []
    if own and (role not in offers or role in _OWN_COMES_FIRST or isinstance(own[0], Real)):
        return own[0]
    if role not in offers:
        raise UnknownParameter(
            f"{code.__name__} needs {name!r}. Give it a default, or use --set {name}=VALUE."
        )
    return offers[role]


class Config:
    """The offers, for code that takes its settings as `config["alpha"]` or `args.alpha`."""

    def __init__(self, candidate: Candidate, offers: Mapping[str, Any]) -> None:
        self._candidate, self._offers = candidate, offers

    def get(self, name: str, default: object = None) -> object:
        """The user's option, the checker's offer, or else the value that is written in the file."""
        candidate, role = self._candidate, self._candidate.meanings.role_of(name) or ""
        candidate.meanings.asked.add(role)
        own = candidate.habits.literals.get(name, default)
        offered = own if role == "decay" and own is not None else self._offers.get(role, own)
        return candidate.options.get(name, offered)

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def __getitem__(self, name: str) -> object:
        if name.startswith("__") or name not in self:
            roles = dict.fromkeys(("nothing", *_OTHER_ROLES, *_MAIN_ROLES))
            self._candidate.meanings.note_unresolved(name, [role for role in roles if role in self._offers])
            raise AttributeError(f"It needs the setting {name!r}. Pass it with --set {name}=VALUE.")
        return self.get(name)

    __getattr__ = __getitem__
