"""A handout as LaTeX, for one run of pdflatex.

It needs only the packages and fonts that every TeX has, so pictures use LaTeX's own `picture`, and not TikZ.
"""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from rl_agents.teaching.arithmetic import Line, arguments, without_brackets
from rl_agents.teaching.documents.blocks import Beside, Block, Heading, NameLine, Part
from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.documents.shapes import Curve, Drawing, Label, Shape, clipped
from rl_agents.teaching.documents.tables import DataTable
from rl_envs.support.latex import MATH, text

_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[T1,OT1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,booktabs,color,graphicx}
\IfFileExists{pict2e.sty}{\usepackage{pict2e}}{}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1.2ex}
\setlength{\unitlength}{1pt}
\AtBeginDocument{\lineskip=1.2ex}
\newcommand{\heading}[1]{\pagebreak[2]\smallskip{\large\bfseries #1}\par\nopagebreak}
\newcommand{\nextproblem}{\par\penalty0\ifdim\pagetotal>0.4\textheight\newpage\else\bigskip\fi}
\newcommand{\step}[1]{{\lineskip=1pt\parskip=0.2ex\leftskip=3em\noindent\hspace*{-2em}$#1$\par}}
\newcommand{\answerbox}[1]{%
  \fbox{\makebox[4.2em][l]{\rule[-0.8ex]{0pt}{3.4ex}\raisebox{1.6ex}{\scriptsize #1}}}}
\raggedright
\raggedbottom
"""
_clipped = partial(clipped, length=200)  # TeX stops at a box that is too wide to measure
_LONGEST_IN_A_COLUMN = 32
_ROWS_AT_ONCE = 22
_TEXT_WIDTH, _TALLEST_PICTURE = 480, 600  # in points
_CHARACTER_WIDTH = 4.7


def whole(bodies: list[str]) -> str:
    """A document in which each body starts on a new page 1."""
    pages = "\n\\clearpage\\setcounter{page}{1}\n".join(bodies)
    return f"{_PREAMBLE}\\begin{{document}}\n\n{pages}\n\\end{{document}}\n"


def body(title: str, blocks: Sequence[Block]) -> str:
    """One handout, for `whole`."""
    pieces = [rf"\section*{{{text(title)}}}"]
    for before, block in pairwise(["", *blocks]):
        is_next_problem = isinstance(before, Part) and isinstance(block, Heading)
        pieces.append(r"\nextproblem" * is_next_problem + _block(block))
    return "\n\n".join(pieces) + "\n"


def _equation(line: Line) -> str:
    def math(formula: str) -> str:
        formula = re.sub(r"e([−+]\d+)", lambda power: f"·10^{{{{{power[1]}}}}}", formula)
        return re.sub("max|exp|ln", r"\\\g<0> ", formula).translate(str.maketrans(MATH))

    def name(plain: str) -> str:
        return rf"\text{{{text(_clipped(plain))}}}"

    symbol = line.symbol.translate(str.maketrans(MATH))
    right_side = math(line.right_side).format(*(name(without_brackets(each)) for each in line.mentions))
    return rf"\step{{{symbol}\text{{{text(arguments(list(map(_clipped, line.names))))}}} {right_side}}}"


def _table(table: DataTable) -> str:
    cells, numeric = table.cells(), table.numeric()
    longest = [max(map(len, column)) for column in zip(*cells, strict=True)]
    long = [length for length in longest if length > _LONGEST_IN_A_COLUMN]
    room = _TEXT_WIDTH - 12 * (len(longest) + 1) - _CHARACTER_WIDTH * (sum(longest) - sum(long))
    wrapped = f"p{{{max(room / max(len(long), 1), 60):.0f}pt}}"
    columns = "".join(
        "r" if right else wrapped if length > _LONGEST_IN_A_COLUMN else "l"
        for right, length in zip(numeric, longest, strict=True)
    )
    header, *rows = (" & ".join(text(_clipped(cell)) for cell in row) + r" \\" for row in cells)
    top = [rf"\hspace*{{1em}}\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
    # In pieces that fit a page. A longtable would need a second run of pdflatex to line up.
    pieces = (rows[first : first + _ROWS_AT_ONCE] for first in range(0, max(len(rows), 1), _ROWS_AT_ONCE))
    return "\n\n".join("\n".join([*top, *piece, r"\bottomrule", r"\end{tabular}"]) for piece in pieces)


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\heading{{{text(block.text)}}}"
    if isinstance(block, NameLine):
        return rf"\medskip Name: \hrulefill\qquad Score: \rule{{4em}}{{0.4pt}} / {block.points}\medskip"
    if isinstance(block, DataTable):
        return _table(block)
    if isinstance(block, Picture):
        return r"\hspace*{1em}" + _picture(block.drawing())
    if isinstance(block, Part):
        return _part(block)
    if isinstance(block, Beside):
        return _beside(block)
    return "\n".join(map(_equation, block)) if isinstance(block, list) else text(block)


def _part(part: Part) -> str:
    """Kept on one page, with some room for working."""
    paragraphs = [rf"\textbf{{{text(part.heading())}}} {text(part.question)}"]
    if not part.boxes:
        return rf"\smallskip{paragraphs[0]}\par\nopagebreak"
    boxes = [rf"\mbox{{{text(_clipped(box.prompt()))} \answerbox{{{box.number}}}}}" for box in part.boxes]
    if part.boxes[0].lettered:  # the box stands beside the choices
        options = (rf"\hangindent=3.2em\hspace*{{1em}}{text(option)}" for option in part.boxes[0].options())
        paragraphs.append(_minipage("\n\n".join(options), r"0.78\linewidth") + rf"\hfill{boxes[0]}")
    else:
        paragraphs.append(r"\lineskip=1ex " + "\\quad\n".join(boxes) + rf"\vspace{{{len(boxes)}ex}}")
    return _minipage("\n\n".join(paragraphs), r"\linewidth") + r"\smallskip"


def _beside(pair: Beside) -> str:
    widths = [_width(block) for block in pair]
    if sum(widths) > _TEXT_WIDTH:
        return "\n\n".join(map(_block, pair))
    # Pictures beside equations line up down the right margin. Anything else sits closer.
    left = (
        _TEXT_WIDTH - widths[1]
        if isinstance(pair.left, list)
        else min(_TEXT_WIDTH - widths[1], widths[0] + 15)
    )
    columns = [f"{left:.0f}pt", f"{_TEXT_WIDTH - left:.0f}pt"]
    return "%\n".join(_minipage(_block(block), width) for block, width in zip(pair, columns, strict=True))


def _width(block: Block) -> float:
    """Roughly, in points. What may need a page break counts as too wide to stand in a column."""
    if isinstance(block, Picture):
        return block.drawing().width + 15
    if isinstance(block, DataTable) and len(block.rows) <= _ROWS_AT_ONCE:
        columns = zip(*block.cells(), strict=True)
        return 15 + sum(12 + _CHARACTER_WIDTH * max(map(len, column)) for column in columns)
    if isinstance(block, list) and len(block) <= _ROWS_AT_ONCE:
        return 15 + 0.9 * _CHARACTER_WIDTH * max((len(str(line)) for line in block), default=0)
    return _TEXT_WIDTH


def _minipage(content: str, width: str) -> str:
    return (
        rf"\begin{{minipage}}{{{width}}}\raggedright\parskip=0.6ex\lineskip=1pt "
        + f"{content}\n\\end{{minipage}}"
    )


def _picture(drawing: Drawing) -> str:
    width, height, shapes = drawing
    commands = "%\n".join(_shape(shape, height) for shape in shapes)
    picture = (
        f"\\begin{{picture}}({width:g},{height:g})\\linethickness{{0.6pt}}%\n{commands}%\n\\end{{picture}}"
    )
    scale = min((_TEXT_WIDTH - 15) / width, _TALLEST_PICTURE / height)
    return picture if scale >= 1 else rf"\scalebox{{{scale:.3f}}}{{{picture}}}"


def _shape(shape: Shape, page_height: float) -> str:
    def point(x: float, y: float) -> str:
        return f"({x:.1f},{page_height - y:.1f})"

    def put(x: float, y: float, content: str) -> str:
        return rf"\put{point(x, y)}{{{content}}}"

    def coloured(colour: str, content: str) -> str:
        shares = ",".join(f"{channel / 255:.2f}" for channel in bytes.fromhex(colour[1:]))
        return rf"\color[rgb]{{{shares}}}{content}"

    if isinstance(shape, Curve):
        curve = r"\qbezier" + "".join(point(*each) for each in shape[:3])
        return put(0, page_height, coloured(shape.colour, curve))
    if isinstance(shape, Label):
        scaled = rf"\scalebox{{{shape.size / 10:.2f}}}{{\strut {text(shape.text)}}}"
        return put(shape.x, shape.y, coloured(shape.colour, rf"\makebox(0,0){{{scaled}}}"))
    x, y, width, height, fill, outlined, rounded = shape
    if rounded:
        return put(x, y, rf"\oval({width:.1f},{height:.1f})")
    layers = [coloured(fill, rf"\rule{{{width:.1f}pt}}{{{height:.1f}pt}}")] if fill else []
    layers += [rf"\framebox({width:.1f},{height:.1f}){{}}"] if outlined else []
    return "".join(put(x - width / 2, y + height / 2, layer) for layer in layers)
