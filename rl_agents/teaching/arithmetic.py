"""Numbers that remember how they were worked out, so that a rule can show its own arithmetic."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple

_SUM, _PRODUCT, _NUMBER = range(3)  # how tightly a term's text binds, which decides where brackets go
_NOISE = 1e-12  # a difference this small is floating point's own error


def rounded(value: float, decimals: int = 2) -> float:
    """As by hand: 4.145 gives 4.15, where `round` sees a float that is just below it."""
    return round(value + math.copysign(1e-10, value), decimals)


def numeral(value: float) -> str:
    """Four decimals at most, or three digits of a smaller number."""
    if abs(value) < _NOISE:
        return "0"
    text = f"{rounded(value, 4):.4f}".rstrip("0").rstrip(".") if 0.01 <= abs(value) < 1e15 else f"{value:.3g}"
    return text.replace("e-0", "e-").replace("-", "−")


def short_numeral(value: float) -> str:
    """Two decimals, which is all that a picture has room for, or two digits of a smaller number."""
    decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 100 else 2
    return numeral(rounded(value, decimals) or float(f"{value:.2g}"))


def signed(value: float) -> str:
    """A reward, as +2 or −1."""
    return "+" * (value > 0) + numeral(value)


def is_exact(value: float) -> bool:
    """Whether `numeral` drops nothing but floating point's own error."""
    return math.isclose(float(numeral(value).replace("−", "-")), value, rel_tol=_NOISE, abs_tol=_NOISE)


def _operator(sign: str, level: int, apply: Callable[[float, float], float]) -> tuple[Any, Any]:
    """An arithmetic method of `Term`, and its reflected twin."""

    def combine(left: Any, right: Any) -> Any:
        if not (isinstance(left, Real) and isinstance(right, Real)):
            return NotImplemented
        value = apply(float(left), float(right))
        # A plain 0 is not written: it is the start of a total, or the weight of something absent.
        for plain, other in ((left, right), (right, left)):
            if not isinstance(plain, Term) and plain == 0:
                if apply is operator.mul:
                    return value
                if apply is operator.add:
                    return Term(value, **vars(other))
        if apply is operator.truediv and right == 1 and not isinstance(right, Term):  # a mean of one
            return left
        first, second = as_term(left), as_term(right)  # type: ignore[arg-type]
        before = first.bracketed(first.level < level)
        # a − (b + c) and a/(b·c) need brackets at their own level too, and so does a negative number.
        is_loose = second.level <= level if sign in (" − ", "/") else second.level < level
        after = second.bracketed(is_loose or second.text.startswith("−"))
        return Term(value, before + sign + after, level, first.exact and second.exact)

    return combine, lambda right, left: combine(left, right)


class Term(float):
    """A float whose `text` is the sum that made it. `exact` says that no number in the text was rounded."""

    __array_ufunc__ = None  # NumPy's scalars then leave the arithmetic to us
    text: str
    level: int
    exact: bool

    def __new__(cls, value: float, text: str = "", level: int = _NUMBER, exact: bool = True) -> Term:
        term = super().__new__(cls, value)
        term.text, term.level = text or numeral(value), level
        term.exact = exact if text else is_exact(value)
        return term

    @property
    def is_worked(self) -> bool:
        """Whether its text is a calculation, and not just a number."""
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
    shows_value: bool = True  # False for an equation that is not solved yet

    @classmethod
    def of(
        cls, symbol: str, names: tuple[str, ...], sign: str, term: float, value: float | None = None
    ) -> Line:
        """How `term` was worked out. Give `value` if the result was computed elsewhere."""
        value = float(term if value is None else value)
        working = term.text if isinstance(term, Term) and term.text != numeral(value) else ""
        return cls(
            symbol, names, sign, working, value, is_exact(value) and (not working or as_term(term).exact)
        )

    @property
    def right_side(self) -> str:
        """Everything after the name."""
        equals = "=" if self.exact else "≈"
        if not self.shows_value:
            return f"{equals} {self.working or numeral(self.value)}"
        if self.working:
            return f"{self.sign} {self.working} {equals} {numeral(self.value)}"
        return f"{equals if self.sign == '=' else self.sign} {numeral(self.value)}"

    def __str__(self) -> str:
        right_side = self.right_side.format(*map(without_brackets, self.mentions))
        return f"{self.symbol}{arguments(self.names)} {right_side}"


def without_brackets(name: str) -> str:
    """A cell's name without its own brackets, so that its value reads V(0,2)."""
    return name[1:-1] if re.fullmatch(r"\(\d+,\d+\)", name) else name


def arguments(names: Sequence[str]) -> str:
    """The "(s, a)" of Q(s, a), or nothing if there are no names."""
    return f"({without_brackets(names[0]) if len(names) == 1 else ', '.join(names)})" if names else ""


def as_term(number: float) -> Term:
    """The number as a `Term`, if it is not one already."""
    return number if isinstance(number, Term) else Term(number)


def fraction(value: float) -> Term:
    """Written as 1/3 where decimals would have to be rounded, and a small fraction is exact."""
    near = Fraction(value).limit_denominator(10_000)
    if is_exact(value) or not math.isclose(near, value, rel_tol=_NOISE):
        return Term(value)
    if 10**6 % near.denominator == 0 and abs(near.numerator) > 1:  # 0.69075 reads better than 2763/4000
        return Term(value, f"{value:.6f}".rstrip("0").replace("-", "−"))
    return Term(value, f"({numeral(near.numerator)}/{near.denominator})")


def probability_text(value: float) -> str:
    """Such as 0.25 or 1/3."""
    return fraction(value).text.strip("()")


def applied(name: str, function: Callable[[float], float], argument: float) -> float:
    """`function(argument)`, written as name(…) if the argument is a term."""
    if not isinstance(argument, Term):
        return function(argument)
    return Term(function(argument), f"{name}({argument.text})", exact=argument.exact)


def mean(values: Sequence[float]) -> Term:
    """(… + …)/n, written out."""
    return Term(values[0]) if len(values) == 1 else sum(map(Term, values)) / Term(len(values))


def greatest(values: Sequence[float]) -> Term:
    """max(…), written out."""
    if len(values) == 1:
        return Term(values[0])
    return Term(max(values), f"max({', '.join(map(numeral, values))})", exact=all(map(is_exact, values)))
