"""Figures of genes' levels."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from phenolake.markers.kernels.levels import level_of
from phenolake.plots.style import PALETTE, new_figure, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_GENES = 40
_PERCENTILES = np.array([0, 50, 90, 99, 99.9])
_PANELS = {"Tissues": ["tissue"], "Tumours and diseases": ["tumour", "disease"], "Cell types": ["cell type"]}
_MOST_ROWS = 120
_LABELS_MEASURED = 12
_AXIS = "Percentile among a sample's genes"


def plot_levels(rows: pd.DataFrame, title: str = "Levels") -> "Figure":
    """The rows of `gene`, highest first. What it marks is in colour, and what one series shows is pale."""
    panels = {name: rows[rows["kind"].isin(kinds)] for name, kinds in _PANELS.items()}
    panels = {name: own for name, own in panels.items() if len(own)}
    height = min(max(map(len, panels.values()), default=0), _MOST_ROWS)
    figure = new_figure(max(4.2 * len(panels), 7), 1.6 + 0.13 * height)
    for number, (name, own) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), number)
        shown = own.sort_values("level", ascending=False, kind="stable", ignore_index=True).head(_MOST_ROWS)
        colors = [
            (PALETTE[1] if marks else "#666666", 1 if n_series > 1 else 0.45)
            for marks, n_series in zip(shown["marks"], shown["n_series"], strict=True)
        ]
        labels = [f"{shortened(row.concept, 38)} ({row.n_series})" for row in shown.itertuples()]
        _many_bars(axes, level_of(shown["level"].to_numpy() / 100), colors, labels)
        axes.set(ylim=(height - 0.3, -0.7), title=name if len(shown) == len(own) else f"{name}: the highest")
        axes.tick_params(labeltop=height > MOST_GENES)
        _percentile_axis(axes)
    figure.suptitle(title)
    figure.supxlabel(f"{_AXIS}. In colour: what it marks. In brackets: series; pale for one.", fontsize=8)
    return figure


def _many_bars(axes: "Axes", lengths: np.ndarray, colors: list[tuple[str, float]], labels: list[str]) -> None:
    """Labelled bars, as `barh` and `set_yticks` draw them. Those make six artists a row, which takes seconds."""
    from matplotlib.collections import PolyCollection

    corners = np.array([(0, -0.375), (1, -0.375), (1, 0.375), (0, 0.375)])
    bars = [corners * (length, 1) + (0, row) for row, length in enumerate(lengths)]
    axes.add_collection(PolyCollection(bars, facecolors=colors))
    axes.set_yticks([])
    beside = axes.get_yaxis_transform()
    longest = sorted(labels, key=len)[-_LABELS_MEASURED:]
    for row, label in enumerate(labels):
        axes.text(
            -0.02, row, label, transform=beside, ha="right", va="center", size=7, in_layout=label in longest
        )


def plot_gene_levels(percentiles: pd.DataFrame, title: str = "Levels") -> "Figure":
    """Genes x places, with a bar for the first place and a mark for each other."""
    figure = new_figure(7, 1.6 + 0.19 * len(percentiles))
    axes, places = figure.subplots(), np.arange(len(percentiles))
    (name, own), *others = percentiles.items()
    axes.barh(places, level_of(own / 100), 0.7, color=PALETTE[1], alpha=0.5, label=name)
    for number, (name, other) in enumerate(others):
        color = "black" if number == len(others) - 1 else PALETTE[2 * number % len(PALETTE)]
        axes.plot(level_of(other / 100), places, "o^sDv"[number % 5], color=color, markersize=3.5, label=name)
    axes.set_yticks(places, percentiles.index)
    axes.set(ylim=(max(len(places), 1) - 0.4, -0.6), xlabel=_AXIS, title=title)
    _percentile_axis(axes)
    figure.legend(loc="outside lower center", ncols=5)
    return figure


def _percentile_axis(axes: "Axes") -> None:
    axes.set_xticks(level_of(_PERCENTILES / 100), [f"{percentile:g}" for percentile in _PERCENTILES])
    axes.tick_params(axis="x", labelsize=7)
    axes.set_xlim(-0.2, float(level_of(1.0)))
    axes.grid(axis="x", color="#eeeeee")
    axes.set_axisbelow(True)
