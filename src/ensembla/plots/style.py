"""What all plots share."""

from typing import Any

from ensembla.runtime.text import clipped

# From Okabe and Ito's palette, which readers with colour blindness can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
PALETTE = [BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#8C6D31", "#555555"]
INK, FAINT, GRID = "#1C2128", "#8C959F", "#E6E9ED"


def axes(ax: Any, x: str = "", y: str = "", size: tuple[float, float] = (5.5, 3.4)) -> Any:
    """Label the given axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.set_xlabel(literal(x, 70))
    ax.set_ylabel(literal(y, 70))
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["bottom", "left"]].set_color(FAINT)
    ax.tick_params(color=FAINT)
    ax.set_axisbelow(True)
    return ax


def literal(name: object, most: int = 32) -> str:
    """Shorten a user's text to one line that Matplotlib does not read as a formula."""
    text = "".join(char if char.isprintable() else " " for char in str(name))
    return clipped(text, most).replace("$", r"\$")
