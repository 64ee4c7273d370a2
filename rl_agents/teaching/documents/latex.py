"""LaTeX that pdflatex compiles whatever the names hold. A character outside its fonts shows as a code."""

import re
import unicodedata

from rl_agents.teaching.arithmetic import Line

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2.5cm]{geometry}
\usepackage{lmodern,amsmath,booktabs}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1.2ex}
\newcommand{\step}[1]{{\parskip=0.4ex\leftskip=3em\noindent\hspace*{-2em}$#1$\par}}
\raggedright
"""
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma "
    "tau upsilon varphi chi psi omega"
)
_MATH = {
    **{chr(ord("α") + i): rf"\{name} " if name != "o" else "o" for i, name in enumerate(_GREEK.split())},
    **{char: rf"\{unicodedata.name(char).split()[-1].title()} " for char in "ΓΔΘΞΠΣΥΦΨΩ"},
    **{char: rf"\mathrm{{{twin}}}" for char, twin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)},
    **{chr(ord("₀") + digit): f"{{}}_{digit}" for digit in range(10)},
    **{"Λ": r"\Lambda ", "−": "-", "·": r"\cdot ", "≈": r"\approx ", "′": "'", "…": r"\ldots "},
    **{"←": r"\leftarrow ", "→": r"\rightarrow ", "↑": r"\uparrow ", "↓": r"\downarrow "},
}
_TEXT = {
    **{char: rf"\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a row's end, these would be read as its options
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "'": r"\textquotesingle{}"},
    **{char: f"${math.strip()}$" for char, math in _MATH.items()},
}
_IN_THE_FONT = {*map(chr, [*range(0x20, 0x7F), *range(0xA1, 0x17F)]), *"–—‘’“”€"} - set("\xadĦħĸĿŀŉŦŧ")
_LONGEST_NAME = 200  # TeX stops at a box that is too wide to measure
_LONGEST_IN_A_COLUMN = 32
_ROWS_AT_ONCE = 22


def text(plain: str) -> str:
    plain = unicodedata.normalize("NFC", plain)
    spelt = [
        _TEXT.get(char)
        or (char if char in _IN_THE_FONT else rf"{{\scriptsize[U+{ord(char):04X}]}}\allowbreak{{}}")
        for char in plain
    ]
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(spelt))  # no ligatures


def equation(line: Line) -> str:
    def math(formula: str) -> str:
        formula = re.sub(r"e([−+]\d+)", lambda power: f"·10^{{{{{power[1]}}}}}", formula)
        return formula.replace("max", r"\max").translate(str.maketrans(_MATH))

    def name(plain: str) -> str:
        return rf"\text{{{text(_clipped(plain))}}}"

    symbol = line.symbol.translate(str.maketrans(_MATH))
    names = f"({', '.join(map(name, line.names))})" if line.names else ""
    return rf"\step{{{symbol}{names} {math(line.right_side).format(*map(name, line.mentions))}}}"


def table(cells: list[list[str]], numeric: list[bool]) -> str:
    longest = [max(map(len, column)) for column in zip(*cells, strict=True)]
    wrapped = rf"p{{{0.8 / len(longest):.2f}\linewidth}}"
    columns = "".join(
        "r" if right else wrapped if length > _LONGEST_IN_A_COLUMN else "l"
        for right, length in zip(numeric, longest, strict=True)
    )
    header, *rows = (" & ".join(text(_clipped(cell)) for cell in row) + r" \\" for row in cells)
    top = [rf"\hspace*{{1em}}\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
    # In pieces that fit a page. A longtable would need a second run of pdflatex to line up.
    pieces = (rows[first : first + _ROWS_AT_ONCE] for first in range(0, max(len(rows), 1), _ROWS_AT_ONCE))
    return "\n\n".join("\n".join([*top, *piece, r"\bottomrule", r"\end{tabular}"]) for piece in pieces)


def whole(bodies: list[str]) -> str:
    return _PREAMBLE + "\\begin{document}\n\n" + "\n\\newpage\n".join(bodies) + "\n\\end{document}\n"


def _clipped(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
