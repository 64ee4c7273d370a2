"""Any text as LaTeX that pdflatex prints as it stands. A character outside its fonts shows as a code."""

import re
import unicodedata

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma "
    "tau upsilon varphi chi psi omega"
)
MATH = {
    **{chr(ord("α") + i): rf"\{name} " if name != "o" else "o" for i, name in enumerate(_GREEK.split())},
    **{char: rf"\{unicodedata.name(char).split()[-1].title()} " for char in "ΓΔΘΞΠΣΥΦΨΩ"},
    **{char: rf"\mathrm{{{twin}}}" for char, twin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)},
    **{chr(ord("₀") + digit): f"{{}}_{digit}" for digit in range(10)},
    **{"Λ": r"\Lambda ", "−": "-", "·": r"\cdot ", "≈": r"\approx ", "′": "'", "…": r"\ldots "},
    **{"←": r"\leftarrow ", "→": r"\rightarrow ", "↑": r"\uparrow ", "↓": r"\downarrow "},
    **{"√": r"\surd ", "×": r"\times ", "∞": r"\infty ", "≤": r"\leq ", "≥": r"\geq "},
    **{"²": "{}^2", "³": "{}^3", "⁴": "{}^4"},
}
_TEXT = {
    **{char: rf"\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a row's end, these would be read as its options
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"`": r"\textasciigrave{}", "'": r"\textquotesingle{}"},
    # Computer Modern's own encoding has outline fonts everywhere, but lacks these few characters.
    **{char: rf"{{\fontencoding{{T1}}\selectfont {char}}}" for char in '"«»ÐÞðþĄąĐđĘęĮįŊŋŲų'},
    **{char: f"${math.strip()}$" for char, math in MATH.items()},
}
_IN_THE_FONT = {*map(chr, [*range(0x20, 0x7F), *range(0xA1, 0x17F)]), *"–—‘’“”€"} - set("\xadĦħĸĿŀŉŦŧ")


def text(plain: str) -> str:
    """LaTeX that prints exactly this text."""
    plain = re.sub(r"(?<=\w)'(?=\w)", "’", unicodedata.normalize("NFC", plain))  # an apostrophe within a word
    spelt = [
        _TEXT.get(char)
        or (char if char in _IN_THE_FONT else rf"{{\scriptsize[U+{ord(char):04X}]}}\allowbreak{{}}")
        for char in plain
    ]
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(spelt))  # no ligatures
