"""Groups of items that links connect."""

import numpy as np
from numpy.typing import ArrayLike


def connected_groups(count: int, links: ArrayLike) -> np.ndarray:
    """Return a group number for each of `count` items, given `(links, 2)` item numbers.

    The groups are numbered from 0 in the order of their first items.
    """
    # These are slow to import, and many commands never need them.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = np.asarray(links, dtype=np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1].astype(np.int64)
