"""The score at each sweep point, as a heat map."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from metaevo.evolution.faults import FAULTS
from metaevo.evolution.windtunnel.report import Summary
from metaevo.formats.blocks import Image
from metaevo.reports.plot_style import PAPER, plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_COLUMNS, _MAX_ROWS = 8, 32
_LEAST_RANGE = 0.2
"""The colours span at least this much, so that noise does not look like a cliff."""
Settings = Mapping[str, str]


def heat_map(points: Sequence[Summary]) -> Image:
    points = [point for point in points if point.exercised]  # a fault that never arrived was not survived
    settings = [dict(part.split("=") for part in point.label.split() if "=" in part) for point in points]
    names = dict.fromkeys(name for each in settings for name in each)
    varied = [name for name in names if len({each.get(name) for each in settings}) > 1]
    across = _across(settings, varied)
    down = [name for name in varied if name != across]
    cells = {
        (_row(each, down), _value(each, across)): point.score for each, point in zip(settings, points, strict=True)
    }
    rows, columns = (list(dict.fromkeys(axis)) for axis in zip(*cells, strict=True))
    title = "Score at each sweep point"
    if len(rows) > _MAX_ROWS:
        title = f"Score in the weakest {_MAX_ROWS} of {len(rows)} sweep rows"
        weakest = list(dict.fromkeys(row for row, _ in sorted(cells, key=cells.__getitem__)))[:_MAX_ROWS]
        rows = [row for row in rows if row in weakest]
    grid = [[cells.get((row, column), math.nan) for column in columns] for row in rows]
    fixed = " ".join(f"{name}={settings[0][name]}" for name in names if name not in varied)

    def draw(axes: "Axes") -> None:
        _paint(axes, grid)
        axes.set_xticks(range(len(columns)), columns)
        axes.set_yticks(range(len(rows)), [_wrapped(row) for row in rows])
        axes.set_xlabel("\n".join(filter(None, [across, fixed and f"all with {_wrapped(fixed)}"])))

    low, high = (pick(points, key=lambda point: point.score) for pick in (min, max))
    says = f"From {low.score:.2f} at {low.label} to {high.score:.2f} at {high.label}"
    return plot(title, says, draw, rows=len(rows) * max(_wrapped(row).count("\n") + 1 for row in rows) + 2)


def _across(settings: Sequence[Settings], varied: Sequence[str]) -> str:
    """The setting that gives the fewest rows. None does when each point has a fault of its own."""

    def shape(name: str) -> tuple[int, int]:
        others = [other for other in varied if other != name]
        return len({_row(each, others) for each in settings}), len({each.get(name) for each in settings})

    shapes = {name: shape(name) for name in varied}
    fitting = [
        name for name, (rows, wide) in shapes.items() if wide <= _MAX_COLUMNS and rows * wide <= 1.5 * len(settings)
    ]
    return min(fitting, key=shapes.__getitem__, default="")


def _value(settings: Settings, name: str) -> str:
    return settings.get(name, "0" if name in FAULTS else "no limit") if name else ""


def _row(settings: Settings, names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"{names[0]}={_value(settings, names[0])}"
    return " ".join(f"{name}={settings[name]}" for name in names if name in settings) or "clean" * bool(names)


def _wrapped(row: str) -> str:

    return textwrap.fill(row, 34)


def _paint(axes: "Axes", grid: Sequence[Sequence[float]]) -> None:
    import matplotlib

    cells = [(x, y, score) for y, row in enumerate(grid) for x, score in enumerate(row) if not math.isnan(score)]
    high = max(_LEAST_RANGE, *(score for *_, score in cells))
    low = min(high - _LEAST_RANGE, *(score for *_, score in cells))
    for x, y, score in cells:
        share = (score - low) / (high - low)
        fill = matplotlib.colormaps["Blues"](0.12 + 0.73 * share)
        axes.bar(x, 1, width=1, bottom=y - 0.5, color=fill, edgecolor=PAPER, linewidth=1.5)
        # Not the paper and the ink: a cell keeps its colour in the dark, so its figure must too.
        axes.text(x, y, f"{score:.2f}", ha="center", va="center", color="#fefefe" if share > 0.65 else "#111111")
    axes.set(xlim=(-0.5, len(grid[0]) - 0.5), ylim=(len(grid) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
