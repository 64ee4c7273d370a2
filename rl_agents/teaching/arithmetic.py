"""Numbers that remember how they were worked out, so that a rule can show its own arithmetic."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

_SUM, _PRODUCT, _NUMBER = range(3)
_NOISE = 1e-12


def numeral(value: float) -> str:
    """Four decimals at most, or three digits of a smaller number."""
    if abs(value) < _NOISE:
        return "0"
    text = f"{value:.4f}".rstrip("0").rstrip(".") if 0.01 <= abs(value) < 1e15 else f"{value:.3g}"
    return text.replace("e-0", "e-").replace("-", "−")


def is_exact(value: float) -> bool:
    """Whether `numeral` drops nothing but floating point's own error."""
    return math.isclose(float(numeral(value).replace("−", "-")), value, rel_tol=_NOISE, abs_tol=_NOISE)


def _operator(sign: str, level: int, apply: Callable[[float, float], float]) -> tuple[Any, Any]:
    def combine(left: Any, right: Any) -> Any:
        if not (isinstance(left, Real) and isinstance(right, Real)):
            return NotImplemented
        value = apply(float(left), float(right))
        # A bare 0 is a running total's start, an illegal action's chance or an absent feature.
        for bare, other in ((left, right), (right, left)):
            if not isinstance(bare, Term) and bare == 0:
                if apply is operator.mul:
                    return value
                if apply is operator.add:
                    return Term(value, **vars(other))
        if apply is operator.truediv and right == 1 and not isinstance(right, Term):  # a mean of one
            return left
        first, second = as_term(left), as_term(right)
        before = first.bracketed(first.level < level)
        after = second.bracketed(second.level < level + (sign in (" − ", "/")) or second.text[0] == "−")
        return Term(value, before + sign + after, level, first.exact and second.exact)

    return combine, lambda right, left: combine(left, right)


class Term(float):
    """A float whose `text` is the sum that made it. `exact` says that no number in the text was rounded."""

    __array_ufunc__ = None  # NumPy's scalars then leave the arithmetic to us
    text: str
    level: int
    exact: bool

    def __new__(cls, value: Any, text: str = "", level: int = _NUMBER, exact: bool = True) -> Term:
        term = super().__new__(cls, value)
        term.text, term.level = text or numeral(value), level
        term.exact = exact if text else is_exact(value)
        return term

    @property
    def is_worked(self) -> bool:
        return self.level != _NUMBER

    def bracketed(self, needed: bool) -> str:
        return f"({self.text})" if needed else self.text

    def settle(self) -> None:
        """From here on it is written as its result."""
        vars(self).update(vars(Term(float(self))))

    __add__, __radd__ = _operator(" + ", _SUM, operator.add)
    __sub__, __rsub__ = _operator(" − ", _SUM, operator.sub)
    __mul__, __rmul__ = _operator("·", _PRODUCT, operator.mul)
    __truediv__, __rtruediv__ = _operator("/", _PRODUCT, operator.truediv)


class Line(NamedTuple):
    """`symbol(names) sign working = value`"""

    symbol: str
    names: tuple[str, ...]
    sign: str  # "←" for an update and "=" for a definition
    working: str  # numbers and operators, or nothing. `{0}` stands for the first of `mentions`
    value: float
    exact: bool = True
    mentions: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, symbol: str, names: tuple[str, ...], sign: str, term: Any, value: float | None = None
    ) -> Line:
        """`value` is for a result that was computed elsewhere."""
        value = float(term if value is None else value)
        working = term.text if isinstance(term, Term) and term.text != numeral(value) else ""
        return cls(symbol, names, sign, working, value, is_exact(value) and (not working or term.exact))

    @property
    def right_side(self) -> str:
        equals = "=" if self.exact else "≈"
        if self.working:
            return f"{self.sign} {self.working} {equals} {numeral(self.value)}"
        return f"{equals if self.sign == '=' else self.sign} {numeral(self.value)}"

    def __str__(self) -> str:
        names = f"({', '.join(self.names)})" if self.names else ""
        return f"{self.symbol}{names} {self.right_side.format(*self.mentions)}"


def as_term(number: Any) -> Term:
    return number if isinstance(number, Term) else Term(number)


def mean(values: list[float]) -> Term:
    """(… + …)/n, written out."""
    return Term(values[0]) if len(values) == 1 else sum(map(Term, values)) / Term(len(values))


def greatest(values: list[float]) -> Term:
    """max(…), written out."""
    if len(values) == 1:
        return Term(values[0])
    return Term(max(values), f"max({', '.join(map(numeral, values))})", exact=all(map(is_exact, values)))
