"""Unit vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg_llamaindex.errors import InputError

Vector = NDArray[np.float32]


def unit(values: Any) -> Vector:
    """Scale a vector, or each row of a matrix, to length one."""
    array = np.asarray(values, dtype=np.float32)
    lengths = np.linalg.norm(array, axis=-1, keepdims=True)
    if not array.size or not np.isfinite(lengths).all() or not lengths.all():
        raise InputError(
            "An embedding is empty, all zeros or not finite, so nothing could ever find it. "
            "Check the embedding model."
        )
    scaled: Vector = array / lengths
    return scaled
