"""Bootstrap intervals. The seed is fixed, so every column is resampled alike and can be paired."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

SAMPLES = 2000


def resampled_sums(rows: ArrayLike) -> NDArray[np.float64]:
    """Return the sum of the rows, followed by the sums of `SAMPLES` draws with replacement."""
    table = np.asarray(rows, np.float64)
    random = np.random.default_rng(0)
    draws = (table[random.integers(len(table), size=len(table))] for _ in range(SAMPLES))
    return np.array([table.sum(axis=0), *(draw.sum(axis=0) for draw in draws)])


def interval(values: NDArray[Any]) -> dict[str, float]:
    """Return the first value with the middle 95% of the others."""
    low, high = np.percentile(values[1:], [2.5, 97.5])
    named = {"value": values[0], "low": low, "high": high}
    return {name: round(float(value), 4) + 0.0 for name, value in named.items()}
