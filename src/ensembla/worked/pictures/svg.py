"""A drawing as SVG."""

from html import escape

from ensembla.worked.pictures.shapes import COLOURS, Circle, Drawing, Label, Shape

_PIXELS_PER_POINT = 1.7


def pixels(drawing: Drawing) -> tuple[int, int]:
    return round(drawing.width * _PIXELS_PER_POINT), round(drawing.height * _PIXELS_PER_POINT)


def to_svg(drawing: Drawing) -> str:
    wide, tall = pixels(drawing)
    width, height = drawing.width, drawing.height
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" '
        f'viewBox="0 {-height:g} {width:g} {height:g}" '
        f'width="{wide}" height="{tall}" '
        f'font-family="Helvetica, Arial, sans-serif" stroke-linejoin="round">'
        f"<title>{escape(drawing.title)}</title>"
        f'<rect y="{-height:g}" width="100%" height="100%" fill="#fff"/>'
        f"{''.join(map(_shape, drawing.shapes))}</svg>"
    )


def _shape(shape: Shape) -> str:
    if isinstance(shape, Label):
        x, y = shape.place
        turn = "" if shape.upright else f' transform="rotate(-90 {x:.1f} {-y:.1f})"'
        return (
            f'<text x="{x:.1f}" y="{-y:.1f}" dy="0.35em" font-size="{shape.size:g}"{turn} '
            f'text-anchor="{shape.anchor}" fill="#{COLOURS[shape.colour]}">'
            f"{escape(shape.text)}</text>"
        )
    fill = f"#{COLOURS[shape.fill]}" if shape.fill else "none"
    paint = f'fill="{fill}" stroke="#{COLOURS[shape.stroke]}" stroke-width="{shape.width:g}"'
    if isinstance(shape, Circle):
        x, y = shape.place
        return f'<circle cx="{x:.1f}" cy="{-y:.1f}" r="{shape.radius:.1f}" {paint}/>'
    places = " ".join(f"{x:.1f},{-y:.1f}" for x, y in shape.places)
    dashes = ' stroke-dasharray="3 2"' if shape.dashed else ""
    return f'<{"polygon" if shape.fill else "polyline"} points="{places}" {paint}{dashes}/>'
