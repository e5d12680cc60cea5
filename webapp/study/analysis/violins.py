"""Violin plots of the ratings, a panel for each question, marked with their quartiles."""

import io
import warnings
from math import ceil

import numpy as np
import pandas as pd
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from webapp.study.design import Design

_STYLE = {"svg.fonttype": "none", "pdf.fonttype": 42, "font.size": 9}


def draw_violins(design: Design, ratings: pd.DataFrame, title: str) -> dict[str, bytes]:
    """The figure as SVG and as PDF. For A/B trials, violins are of each listener's share."""
    width = max(2.6, 0.45 * len(design.systems))
    columns = min(len(design.questions), max(1, int(11 / width)))
    rows = ceil(len(design.questions) / columns)
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # a browser has fonts for the SVG
        figure = Figure((max(columns * width, 6), rows * 2.7 + 0.4), layout="constrained")
        figure.suptitle(title, fontweight="bold")
        for index, question in enumerate(design.questions, 1):
            axes = figure.add_subplot(rows, columns, index)
            low, high = design.range_of(question)
            for system, cell in ratings[ratings.question == question.name].groupby("system"):
                shares = cell.groupby("participant").rating.mean()
                values = shares if design.trial == "ab" else cell.rating
                _violin(axes, design.names.index(system), values, (low, high))
            axes.set_title(question.name.replace("_", " ").capitalize())
            axes.set_xticks(range(len(design.names)), design.names, rotation=30, ha="right")
            axes.set_yticks((0, 0.5, 1) if design.trial == "ab" else range(low, high + 1))
            axes.set_xlim(-0.6, len(design.names) - 0.4)
            axes.spines[["top", "right"]].set_visible(False)
        files = {}
        for format in ("svg", "pdf"):
            figure.savefig(buffer := io.BytesIO(), format=format)
            files[format] = buffer.getvalue()
            figure.set_layout_engine("none")  # laying out once is enough
    return files


def _violin(axes: Axes, place: int, values: pd.Series, ends: tuple[int, int]) -> None:
    """One bandwidth for all: fitted to each, it would draw a bulge at every point of the scale."""
    counts, (low, median, high) = values.value_counts(), values.quantile([0.25, 0.5, 0.75])
    heights, bandwidth = np.linspace(*ends, 80), min(0.5, (ends[1] - ends[0]) / 8)
    offsets = np.subtract.outer(heights, counts.index.to_numpy(float)) / bandwidth
    density = np.exp(-(offsets**2) / 2) @ counts.to_numpy(float)
    half = 0.43 * density / density.max()
    colour = colormaps["tab10"](place % 10)
    axes.fill_betweenx(heights, place - half, place + half, color=colour, alpha=0.55, linewidth=0)
    axes.plot([place, place], [low, high], color="black", linewidth=1.5)
    axes.plot(place, median, "o", color="white", markeredgecolor="black", markersize=4)
