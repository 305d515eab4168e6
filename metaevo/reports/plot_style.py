"""One look for every plot: a small SVG that follows the reader's light or dark setting."""

import io
import threading
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from metaevo.core.wording import clip
from metaevo.formats.blocks import Image

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BACKGROUND = "#ffffff"
FOREGROUND = "#1f2328"
QUIET = "#656d76"
GRID = "#e1e4e8"
GOOD = "#1a7f37"
BAD = "#cf222e"
UNSURE = "#9a6700"
ACCENT = "#0969da"
_DARK_MODE_COLOURS = {
    BACKGROUND: "#161b22",
    FOREGROUND: "#e6edf3",
    QUIET: "#9198a1",
    GRID: "#30363d",
    GOOD: "#3fb950",
    BAD: "#f85149",
    UNSURE: "#d29922",
    ACCENT: "#58a6ff",
}
_DARK_RULES = "".join(
    f'[style*="{paint}: {light}"]{{{paint}:{dark}!important}}'
    for light, dark in _DARK_MODE_COLOURS.items()
    for paint in ("fill", "stroke")
)
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # "$5 to $10" is a tag, not a formula
    "svg.fonttype": "none",  # the browser sets the text, and has fonts for every script
    "svg.hashsalt": "metaevo",
    "font.size": 8.5,
    "font.sans-serif": ["Segoe UI", "Helvetica Neue", "Liberation Sans", "Arial", "DejaVu Sans"],
    "text.color": FOREGROUND,
    "figure.facecolor": BACKGROUND,
    "figure.titlesize": 10,
    "figure.titleweight": "bold",
    "axes.facecolor": BACKGROUND,
    "axes.edgecolor": GRID,
    "axes.labelcolor": QUIET,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": GRID,
    "legend.frameon": False,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.0,
    "xtick.color": QUIET,
    "ytick.color": QUIET,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_WIDTH, _HEIGHT = 4.2, 2.9
_matplotlib_lock = threading.Lock()
"""matplotlib's settings belong to the whole process."""


def label(text: str, width: int = 28) -> str:
    """Return `text` as one short line, without the characters that XML refuses."""
    return "".join(each if each.isprintable() else "\ufffd" for each in clip(text, width))


def plot(title: str, alt_text: str, draw: Callable[["Axes"], None], rows: int = 0) -> Image:
    """Draw a plot. `alt_text` gives its content in words. The plot grows taller to fit `rows` lines of text."""
    import matplotlib.style
    from matplotlib.figure import Figure

    out = io.StringIO()
    with _matplotlib_lock, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(_WIDTH, max(_HEIGHT, 0.9 + 0.165 * rows)), layout="constrained")
        figure.suptitle(title, x=0.01, ha="left")
        draw(figure.subplots())
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = "<svg" + out.getvalue().partition("<svg")[2]
    dark = f"<defs><style>@media (prefers-color-scheme: dark){{{_DARK_RULES}}}</style>"
    return Image(f"{title}. {alt_text}.", svg.replace("<defs>", dark, 1))
