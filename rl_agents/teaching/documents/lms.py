"""What the writers for Moodle and Canvas share: XML, and pictures as files."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rl_agents.teaching.documents.blocks import Block, Heading
from rl_agents.teaching.documents.escaping import html_text
from rl_agents.teaching.documents.images import painted
from rl_agents.teaching.documents.pictures import Picture
from rl_agents.teaching.documents.web import HtmlWriter

_PIXELS_PER_POINT = 4 / 3


class PictureFiles(HtmlWriter):
    """Writes pictures as PNG files, because these systems' editors strip SVG out of HTML."""

    def __init__(self, address: str, prefix: str = "") -> None:
        """`address` is how the system names the folder, and `prefix` starts each file's name."""
        self.address, self.prefix = address, prefix
        self.files: dict[str, bytes] = {}

    def picture(self, picture: Picture) -> str:
        name, drawing = f"{self.prefix}picture-{len(self.files) + 1}.png", picture.drawing()
        self.files[name] = painted(drawing, "png")
        return (
            f'<p><img src="{self.address}/{name}" alt="{html_text(picture.description(), tag=None)}" '
            f'width="{drawing.width * _PIXELS_PER_POINT:.0f}" style="max-width:100%"></p>'
        )


def problems(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """The heading and the blocks of each problem on a sheet."""
    found: list[tuple[str, list[Block]]] = []
    for block in blocks:
        if isinstance(block, Heading):
            found.append((block.text, []))
        elif found:
            found[-1][1].append(block)
    return found


def element(tag: str, *content: Element | str, **attributes: str) -> Element:
    """An XML element that holds other elements, or one text."""
    made = Element(tag, attributes)
    for item in content:
        if isinstance(item, str):
            made.text = item
        else:
            made.append(item)
    return made


def xml_file(root: Element) -> bytes:
    """The bytes of an indented file."""
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True) + b"\n"


def decimal(value: float) -> str:
    """With no exponent, and none of floating point's own error."""
    return f"{round(value, 6) + 0.0:.6f}".rstrip("0").rstrip(".")
