"""A drawing as TikZ."""

from ensembla.worked.formats.tex_text import escape
from ensembla.worked.pictures.shapes import COLOURS, Circle, Drawing, Label, Place, Shape

_TEXT_WIDTH = 465
_ANCHORS = {"start": "mid west", "middle": "mid", "end": "mid east"}


def colour_definitions() -> str:
    return "\n".join(rf"\definecolor{{{name}}}{{HTML}}{{{rgb}}}" for name, rgb in COLOURS.items())


def to_tikz(drawing: Drawing) -> str:
    scale = min(1, _TEXT_WIDTH / drawing.width)
    options = f"x=1pt,y=1pt,scale={scale:.3f},transform shape,inner sep=0,line join=round"
    return "\n".join(
        [
            rf"\begin{{tikzpicture}}[{options}]",
            rf"\useasboundingbox (0,0) rectangle {_place((drawing.width, drawing.height))};",
            *map(_shape, drawing.shapes),
            r"\end{tikzpicture}",
        ]
    )


def _place(place: Place) -> str:
    return f"({place[0]:.1f},{place[1]:.1f})"


def _shape(shape: Shape) -> str:
    if isinstance(shape, Label):
        font = rf"\sffamily\fontsize{{{shape.size:g}}}{{{shape.size:g}}}\selectfont"
        options = f"anchor={_ANCHORS[shape.anchor]},text={shape.colour},font={font}"
        options += "" if shape.upright else ",rotate=90"
        return rf"\node[{options}] at {_place(shape.place)} {{{escape(shape.text)}}};"
    paint = f"draw={shape.stroke},line width={shape.width:g}pt"
    paint += f",fill={shape.fill}" if shape.fill else ""
    if isinstance(shape, Circle):
        return rf"\path[{paint}] {_place(shape.place)} circle[radius={shape.radius:.1f}];"
    paint += ",dashed" if shape.dashed else ""
    return (
        rf"\path[{paint}] {' -- '.join(map(_place, shape.places))}{' -- cycle' * bool(shape.fill)};"
    )
