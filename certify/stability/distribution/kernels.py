"""The loop behind β."""

from certify_lp.runtime.arrays import Floats, Indices, Ints
from certify_lp.runtime.compiled import kernel


@kernel
def keep_least_margins(
    start: Ints,
    end: Ints,
    client: Indices,
    cost: Floats,
    clusters: Ints,
    sizes: Floats,
    labels: Ints,
    margins: Floats,
    rivals: Ints,
) -> None:
    """Column c holds the costs at the centre of clusters[c]."""
    for column in range(len(start)):
        cluster = clusters[column]
        for at in range(start[column], end[column]):
            i, margin = client[at], sizes[cluster] * cost[at]
            if margin < margins[i] and labels[i] != cluster:
                margins[i], rivals[i] = margin, cluster
