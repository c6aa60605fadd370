"""What each cluster is like: its size, its means against the overall ones, its mixes and its typical members."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from certify.reporting.distances import own_distances, remembered
from certify.reporting.features import Category, categories, measures
from certify.results.clustering import Clustering
from certify.results.problem_text import client_name, clipped, column_words
from certify.text.numbers import about, percent
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats, Ints, Rows

_TELLING_SHIFT = 0.5  # In standard deviations of the column; Cohen's "medium" effect.
_BEYOND_CHANCE = 4.0  # In standard errors, so that a random category is named about once in 30,000 tries.
_MOST_TRAITS, _MOST_LEVELS, _MOST_TYPICAL = 3, 3, 3
_VALUES_AT_ONCE = 2**18


class Mix(NamedTuple):
    title: str
    levels: list[str]
    shares: Floats
    """Clusters by levels, as shares of each cluster's weight."""
    overall: Floats

    def words(self, cluster: int | None) -> str:
        """The commonest levels of a cluster, or of all rows."""
        shares = self.overall if cluster is None else np.nan_to_num(self.shares[cluster])
        commonest = [at for at in np.argsort(-shares, kind="stable")[:_MOST_LEVELS] if shares[at] > 0]
        return ", ".join(f"{self.levels[at]} {_share(shares[at])}" for at in commonest)


@dataclass(frozen=True, eq=False)
class Portraits:
    """Means and shares are weighted, and are NaN for a cluster without weight. Rows that are left out don't count."""

    sizes: Ints
    weights: Floats
    titles: list[str]
    means: Floats
    """Clusters by columns."""
    overall: Floats
    deviations: Floats
    shifts: Floats
    """How many of the column's standard deviations each mean lies above the overall one."""
    mixes: list[Mix]
    typical: list[list[str]]
    """The names of the members nearest to each centre."""

    def mean_words(self, cluster: int | None, column: int) -> str:
        """A cluster's mean or the overall one, with the digits in which the column's values differ."""
        mean = self.overall[column] if cluster is None else self.means[cluster, column]
        ratio = abs(self.overall[column]) / self.deviations[column] if self.deviations[column] > 0 else 1
        return about(mean, int(np.clip(2 + np.log10(max(ratio, 1)), 3, 12))) if np.isfinite(mean) else "–"

    def traits(self, cluster: int, most: int = _MOST_TRAITS, longest: int = 1000) -> str:
        """What sets the cluster apart, the strongest first. Titles are shortened to `longest` letters."""
        shifts, found = self.shifts[cluster], []
        for at in np.argsort(-np.abs(shifts), kind="stable")[:most]:
            values = f"{self.mean_words(cluster, at)} against {self.mean_words(None, at)}"
            side = "high" if shifts[at] > 0 else "low"
            found.append(
                (abs(shifts[at]), f"{side} {clipped(column_words(self.titles[at]), longest)} ({values})")
            )
        for mix in self.mixes:
            lifts = np.nan_to_num(mix.shares[cluster] - mix.overall)
            lifts /= np.sqrt(np.maximum(mix.overall * (1 - mix.overall), 1e-12))
            at = lifts.argmax()
            members = mix.shares[cluster, at] * self.sizes[cluster]
            if lifts[at] * np.sqrt(self.sizes[cluster]) >= _BEYOND_CHANCE and members > _BEYOND_CHANCE:
                values = f"{_share(mix.shares[cluster, at])} against {_share(mix.overall[at])}"
                found.append(
                    (
                        lifts[at],
                        f"{clipped(mix.title, longest)}: {clipped(mix.levels[at], longest)} ({values})",
                    )
                )
        telling = sorted((each for each in found if each[0] >= _TELLING_SHIFT), key=lambda each: -each[0])
        return "; ".join(words for _, words in telling[:most])

    def telling_columns(self, most: int) -> Ints:
        """Those in which the clusters differ most, in the user's order."""
        return np.sort(np.argsort(-(self.weights @ self.shifts**2), kind="stable")[:most])


@remembered
def portraits(clustering: Clustering) -> Portraits:
    instance, labels, k = clustering.instance, clustering.labels, clustering.k
    weights = np.where(labels >= 0, instance.weights, 0.0)
    is_counted = (labels >= 0) & ((weights > 0) | (not instance.source.is_network))
    titles, values = measures(instance)
    if instance.metric is Metric.HAVERSINE and clustering.centers is not None and k:
        turns = np.round((values[:, 1] - clustering.centers[labels, 1]) / 360)  # across the date line
        values = values - np.outer(360 * turns, [0, 1])
    shares = weights / (weights.sum() or 1)
    mixes = [_mix(category, labels, shares, k) for category in categories(instance)]
    return Portraits(
        np.bincount(labels[is_counted], minlength=k),
        np.bincount(labels + 1, weights, k + 1)[1:].astype(np.float64),
        titles,
        *_moments(values, labels, shares, k),
        [mix for mix in mixes if not (clustering.group_names and _is_the_labels(mix))],
        _typical(clustering),
    )


def _moments(values: Rows, labels: Ints, shares: Floats, k: int) -> tuple[Floats, Floats, Floats, Floats]:
    from scipy.sparse import csc_array

    n, d = values.shape
    members = csc_array((shares, (labels + 1, np.arange(n))), (k + 1, n))
    # Offsets from one of the rows keep their digits, however far from the origin the data lies.
    anchor = np.nan_to_num(values[shares.argmax()].astype(np.float64))
    sums, masses, squares = np.zeros((k + 1, d)), np.zeros((k + 1, d)), np.zeros(d)
    for head in range(0, n, size := 1 + _VALUES_AT_ONCE // max(d, 1)):
        offsets, part = values[head : head + size] - anchor, members[:, head : head + size]
        is_missing = np.isnan(offsets)
        masses += part @ ~is_missing if is_missing.any() else part.sum(axis=1)[:, None]
        offsets[is_missing] = 0
        sums += part @ offsets
        squares += shares[head : head + size] @ np.square(offsets, out=offsets)
    with np.errstate(invalid="ignore", divide="ignore"):
        means, overall = sums[1:] / masses[1:], sums.sum(axis=0) / masses.sum(axis=0)
        deviations = np.sqrt(squares / masses.sum(axis=0) - overall**2)
        shifts = (means - overall) / deviations
    return means + anchor, overall + anchor, deviations, np.nan_to_num(shifts, posinf=0, neginf=0)


def _mix(category: Category, labels: Ints, shares: Floats, k: int) -> Mix:
    count = len(category.levels)
    table = np.bincount((labels + 1) * count + category.codes, shares, (k + 1) * count).reshape(-1, count)[1:]
    with np.errstate(invalid="ignore"):
        return Mix(
            category.title, category.levels, table / table.sum(axis=1, keepdims=True), table.sum(axis=0)
        )


def _is_the_labels(mix: Mix) -> bool:
    is_present = mix.shares > 0
    return bool(is_present.sum(axis=0).max() == is_present.sum(axis=1).max() == 1)


def _typical(clustering: Clustering) -> list[list[str]]:
    instance, labels = clustering.instance, clustering.labels
    rows = np.flatnonzero((labels >= 0) & (instance.weights > 0))
    rows = rows[np.lexsort((own_distances(clustering)[rows], labels[rows]))]
    groups = np.split(rows, np.searchsorted(labels[rows], np.arange(1, clustering.k)))[: clustering.k]
    return [[client_name(instance, row) for row in group[:_MOST_TYPICAL].tolist()] for group in groups]


def _share(share: float) -> str:
    """Whole percentages, of which 0 and 100 mean just that."""
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else percent(round(share, 2) or float(f"{share:.1g}"))
