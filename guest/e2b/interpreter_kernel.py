"""Runs in each Python kernel of the interpreter: its variables, and the data behind its tables and charts."""

import io
import json
import math
import os
import random
import re
import sys
from typing import Any

from IPython import get_ipython
from IPython.core.formatters import BaseFormatter

Json = dict[str, Any]

given: dict[str, str] = {}
covered: dict[str, str | None] = {}


def set_variables(lasting: dict[str, str], passing: dict[str, str]) -> None:
    """The lasting ones are set only when they change, so code can override them. The others last one run."""
    if not given:
        # Every sandbox of the template has begun with the same memory.
        random.seed()
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed()
    while covered:
        name, value = covered.popitem()
        os.environ.pop(name, None) if value is None else os.environ.update({name: value})
    os.environ.update(lasting.items() - given.items())
    given.update(lasting)
    covered.update({name: os.environ.get(name) for name in passing})
    os.environ.update(passing)


def warm_up() -> None:
    """What this loads is in the template's memory, which all of its sandboxes share."""
    import pandas  # noqa: F401
    from matplotlib import pyplot

    pyplot.figure().gca().plot([0, 1])
    pyplot.savefig(io.BytesIO())
    pyplot.close()


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    if hasattr(value, "isoformat") or getattr(getattr(value, "dtype", None), "kind", "") == "M":
        return str(value).replace(" ", "T")
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str) else str(value)


def label_of(artist: Any, usual: str) -> str:
    return usual if str(artist.get_label()).startswith("_") else str(artist.get_label())


def describe_axis(name: str, axis: Any) -> Json:
    label = axis.get_label_text() or None
    unit = re.search(r"[(\[](.+)[)\]]\s*$", label or "")
    converter = type(axis.converter).__name__
    kinds = [kind for word, kind in (("Date", "datetime"), ("Category", "categorical")) if word in converter]
    ticks = axis.get_ticklocs()
    if kinds == ["datetime"]:
        ticks = sys.modules["matplotlib.dates"].num2date(ticks)
    return {
        f"{name}_label": label,
        f"{name}_unit": unit and unit[1],
        f"{name}_scale": kinds[0] if kinds else axis.get_scale(),
        f"{name}_ticks": [plain(tick) for tick in ticks],
        f"{name}_tick_labels": [text.get_text() for text in axis.get_ticklabels()],
    }


def bars_of(axes: Any) -> list[Json]:
    bars = []
    for number, group in enumerate(axes.containers):
        is_level = group.orientation == "horizontal"
        axis = axes.yaxis if is_level else axes.xaxis
        names = dict(zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False))
        for bar, value in zip(group, group.datavalues, strict=True):
            middle = bar.get_y() + bar.get_height() / 2 if is_level else bar.get_x() + bar.get_width() / 2
            nearest = min(names, key=lambda tick, middle=middle: abs(tick - middle), default=None)  # type: ignore[misc]
            label = names[nearest].get_text() if nearest is not None else str(middle)
            bars.append({"label": label, "value": plain(value), "group": label_of(group, f"Group {number}")})
    return bars


def elements_of(axes: Any) -> tuple[str, list[Json]]:
    def series(artists: Any, word: str, points_of: Any) -> list[Json]:
        return [
            {
                "label": label_of(artist, f"{word} {number}"),
                "points": [[plain(x), plain(y)] for x, y in points_of(artist)],
            }
            for number, artist in enumerate(artists)
        ]

    def are_all(artists: Any, kind: str) -> bool:
        return {type(artist).__name__ for artist in artists} == {kind}

    if are_all(axes.patches, "Wedge"):
        return "pie", [
            {
                "label": wedge.get_label(),
                "angle": round(wedge.theta2 - wedge.theta1, 4),
                "radius": plain(wedge.r),
            }
            for wedge in axes.patches
        ]
    if are_all(axes.containers, "BarContainer"):
        return "bar", bars_of(axes)
    if are_all(axes.collections, "PathCollection"):
        return "scatter", series(axes.collections, "Group", lambda dots: dots.get_offsets())
    # The lines of a box plot have this label.
    lines = [line for line in axes.lines if line.get_label() != "_nolegend_"]
    if lines and len(lines) == len(axes.lines) and not axes.patches:
        return "line", series(lines, "Line", lambda line: zip(*line.get_data(), strict=False))
    return "unknown", []


def describe_figure(figure: Any) -> Json:
    charts = []
    for axes in figure.axes:
        kind, elements = elements_of(axes)
        chart = {"type": kind, "title": axes.get_title() or None, "elements": elements}
        charts.append(chart | describe_axis("x", axes.xaxis) | describe_axis("y", axes.yaxis))
    if len(charts) == 1:
        return charts[0]
    return {
        "type": "superchart",
        "title": figure.texts[0].get_text() if figure.texts else None,
        "elements": charts,
    }


def describe_table(table: Any) -> Json:
    return {str(name): [plain(value) for value in column] for name, column in table.items()}


def add_format(kind: str, module: str, name: str, describe: Any) -> None:
    # One that is registered for the type would not last: Matplotlib's backend removes those of Figure.
    class Formatter(BaseFormatter):  # type: ignore[misc]
        def __call__(self, value: Any) -> str | None:
            if not isinstance(value, getattr(sys.modules.get(module), name, ())):
                return None
            try:
                return json.dumps(describe(value), allow_nan=False)
            except Exception:
                return None  # the picture or the text is worth more than these data

    formats = get_ipython().display_formatter
    formats.formatters[kind] = Formatter(parent=formats)
    formats.active_types = [*formats.active_types, kind]


get_ipython().run_line_magic("colors", "NoColor")
add_format("space/chart", "matplotlib.figure", "Figure", describe_figure)
add_format("space/data", "pandas", "DataFrame", describe_table)
