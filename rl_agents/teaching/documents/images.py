"""A drawing as SVG, PDF or PNG."""

from __future__ import annotations

import io

from rl_agents.teaching.documents.escaping import html_text
from rl_agents.teaching.documents.shapes import INK, Curve, Drawing, Label, Shape
from rl_envs.support.text import printable

_PNG_DOTS_PER_INCH = 192


def svg(drawing: Drawing, description: str = "") -> str:
    """An <svg> element, which is also a whole file. A screen reader reads out the `description`."""
    width, height, shapes = drawing
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:g} {height:g}" width="{width:g}pt" '
        f'height="{height:g}pt" role="img" font-family="Helvetica, Arial, sans-serif" text-anchor="middle" '
        f'stroke-width="0.8" stroke-linecap="round"><desc>{html_text(description, tag=None)}</desc>'
        f"{''.join(map(_svg_element, shapes))}</svg>"
    )


def _svg_element(shape: Shape) -> str:
    if isinstance(shape, Label):
        place = f'x="{shape.x:g}" y="{shape.y + 0.35 * shape.size:g}"'
        text = html_text(shape.text, tag="tspan")
        return f'<text {place} font-size="{shape.size:g}" fill="{shape.colour}">{text}</text>'
    if isinstance(shape, Curve):
        start, control, end = (f"{x:.2f} {y:.2f}" for x, y in shape[:3])
        return f'<path d="M{start} Q{control} {end}" fill="none" stroke="{shape.colour}"/>'
    x, y, width, height, fill, outlined, rounded = shape
    return (
        f'<rect x="{x - width / 2:g}" y="{y - height / 2:g}" width="{width:g}" height="{height:g}" '
        f'rx="{height / 2 * rounded:g}" fill="{fill or "none"}" stroke="{INK if outlined else "none"}"/>'
    )


def painted(drawing: Drawing, format: str) -> bytes:
    """The bytes of a "pdf" or a "png" file."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.patches import FancyBboxPatch, PathPatch
    from matplotlib.path import Path
    from matplotlib.transforms import Affine2D

    figure = Figure((drawing.width / 72, drawing.height / 72))
    page = Affine2D().scale(1 / 72, -1 / 72).translate(0, drawing.height / 72) + figure.dpi_scale_trans
    for order, shape in enumerate(drawing.shapes):
        if isinstance(shape, Label):
            x, y, text, size, colour = shape
            label = figure.text(x, y + 0.35 * size, printable(text), size=size, color=colour, ha="center")
            label.set(transform=page, zorder=order, parse_math=False, usetex=False)
            continue
        if isinstance(shape, Curve):
            path = Path(shape[:3], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            patch: PathPatch | FancyBboxPatch = PathPatch(path, fill=False, edgecolor=shape.colour)
        else:
            x, y, width, height, fill, outlined, rounded = shape
            style = f"round,pad=0,rounding_size={height / 2}" if rounded else "square,pad=0"
            patch = FancyBboxPatch((x - width / 2, y - height / 2), width, height, style)
            patch.set(facecolor=fill or "none", edgecolor=INK if outlined else "none")
        patch.set(transform=page, zorder=order, linewidth=0.8)
        figure.add_artist(patch)
    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42, "savefig.bbox": None}):  # real text, on a page of our own size
        figure.savefig(file, format=format, dpi=_PNG_DOTS_PER_INCH)
    return file.getvalue()
