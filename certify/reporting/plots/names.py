"""Writes a name beside each of many places, so that no name hides another or a place."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import IdentityTransform

from certify.reporting.fonts import INK, Type
from certify.results.problem_text import clipped
from certify.text.sections import printable
from certify_lp.runtime.arrays import Floats

# For up to so many names: their size in points, their greatest width in inches, and their most lines.
_SIZES = ((12, 8.0, 1.5, 2), (40, 7.0, 1.2, 2), (120, 6.0, 1.0, 1), (np.inf, 5.0, 0.8, 1))
_RINGS = np.append(np.arange(1.0, 30, 4), np.geomspace(34, 500, 40))  # Points between a marker and its name.
_ANGLES = np.radians([0, 180, 90, 270, *(angle for angle in range(15, 360, 15) if angle % 90)])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_PADDING = 0.8


def draw_names(
    ax: Axes, places: Floats, names: list[tuple[str, str]], radius: float, colours: list[str] | None = None
) -> None:
    """Each name comes after its cluster's number. `radius` is that of the places' markers, in points."""
    _, size, width, most_lines = next(row for row in _SIZES if len(names) <= row[0])
    texts, halves = [], []
    for at, (number, name) in enumerate(names):
        style = Type(size, color=colours[at] if colours else INK)
        lines = _fitted(name, number, style, width, most_lines)
        looks = {"ha": "center", "va": "center", "zorder": 6, "clip_on": True, "linespacing": 1.1}
        backing = {"fc": "white", "alpha": 0.8, "lw": 0, "pad": 0.5}
        text = ax.annotate(
            "\n".join(lines), tuple(places[at]), (0, 0), textcoords="offset points", bbox=backing, **looks,  # type: ignore[arg-type]
            **style.keywords(name),
        )  # fmt: skip
        text.set_in_layout(False)
        texts.append(text)
        halves.append([36 * max(map(style.width, lines)), 0.6 * size * len(lines)])
    ax.add_artist(_Layout(texts, places, np.array(halves) + _PADDING, radius))


def _fitted(name: str, number: str, style: Type, width: float, most_lines: int) -> list[str]:
    """A name that has to be shortened gets its number, under which the tables have it in full."""
    name = " ".join(printable(name).split())
    shortened, kept = name, min(len(name), 80)
    while len(lines := style.wrapped(shortened, width)) > most_lines:
        kept -= 1 + kept // 12
        shortened = f"{number}: {clipped(name, kept)}"
    return lines


class _Layout(Artist):
    """Places the names just before they are drawn, since only then is the size of the axes known."""

    def __init__(self, texts: list[Any], places: Floats, halves: Floats, radius: float) -> None:
        super().__init__()
        self._texts, self._places, self._halves, self._radius = texts, places, halves, radius
        self.set(zorder=3.5, in_layout=False)

    def draw(self, renderer: Any) -> None:
        assert isinstance(self.axes, Axes)
        pixels = renderer.points_to_pixels(1.0)
        anchors, frame = (
            self.axes.transData.transform(self._places) / pixels,
            self.axes.bbox.get_points() / pixels,
        )
        centres = arranged(anchors, self._halves, self._radius, frame)
        for text, offset in zip(self._texts, centres - anchors, strict=True):
            text.set(position=tuple(np.nan_to_num(offset)), visible=bool(np.isfinite(offset).all()))
        ends = np.clip(anchors, centres - self._halves, centres + self._halves)
        is_far = np.hypot(*(ends - anchors).T) > self._radius + _RINGS[1] - 1
        leaders = np.stack([anchors, ends], axis=1)[is_far] * pixels
        lines = LineCollection(list(leaders), colors=INK, linewidths=0.3, transform=IdentityTransform())
        lines.set_figure(self.axes.figure)
        lines.draw(renderer)


def arranged(anchors: Floats, halves: Floats, radius: float, frame: Floats) -> Floats:
    """The middle of each name: the nearest free spot, for the most crowded places first. NaN if there is none."""
    count = len(anchors)
    middles = np.vstack([anchors, np.full((count, 2), np.nan)])
    extents = np.vstack([np.full((count, 2), radius), halves])
    apart = np.sort(np.linalg.norm(anchors[:, None] - anchors, axis=2), axis=1)
    for at in np.argsort(apart[:, :6].sum(axis=1), kind="stable"):
        # Along each direction, the name's box starts where the marker ends.
        clearance = np.min((halves[at] + radius) / np.maximum(np.abs(_DIRECTIONS), 1e-9), axis=1)
        for ring in _RINGS:
            spots = anchors[at] + _DIRECTIONS * (clearance + ring)[:, None]
            is_free = ((spots - halves[at] >= frame[0]) & (spots + halves[at] <= frame[1])).all(axis=1)
            overlaps = np.abs(spots[:, None] - middles) < halves[at] + extents
            is_free &= ~(overlaps[..., 0] & overlaps[..., 1]).any(axis=1)
            if is_free.any():
                middles[count + at] = spots[is_free.argmax()]
                break
    return middles[count:]
