"""The look that all figures share, and saving them."""

import io
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from phenolake.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Told apart with the common kinds of colour blindness as far as the eighth.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255",
    "#999933", "#44aa99", "#aa4499", "#661100", "#117733", "#6699cc", "#555555", "#ddcc77",
)  # fmt: skip

_DPI = 150
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # Users' text stays text: a dollar sign in a sample's name is no formula.
    "text.parse_math": False,
    "svg.hashsalt": "phenolake",
}


def new_figure(width: float = 7.0, height: float = 4.5) -> "Figure":
    """An empty figure, in inches, with constrained layout."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    matplotlib.rcParams.update(_STYLE | {"axes.prop_cycle": cycler(color=PALETTE)})  # type: ignore[arg-type]
    return Figure((width, height), layout="constrained")


def save_figure(figure: "Figure", path: str | PathLike[str]) -> None:
    match Path(path).suffix.lower():
        case ".png":
            Path(path).write_bytes(as_png(figure))
        case ".svg":
            figure.savefig(Path(path), dpi=_DPI)
        case _:
            raise InputError(f"{path}: a figure's name must end in .png or .svg.")


def as_png(figure: "Figure") -> bytes:
    """`savefig` would draw it twice: once only to lay it out."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    figure.set_dpi(_DPI)
    FigureCanvasAgg(figure).print_png(content := io.BytesIO())
    return content.getvalue()


def shortened(name: str, width: int = 32) -> str:
    return name if len(name) <= width else f"{name[: width - 1]}…"
