"""Which spikes belong to which unit."""

import numpy as np


def members_of(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """The rising indices that hold each label from 0 to `count` - 1. Negative labels are left."""
    narrow = labels.astype(np.int16 if count < 2**15 else np.int32)  # int16 sorts in linear time
    order = np.argsort(narrow, kind="stable")
    ends = np.searchsorted(narrow[order], np.arange(count + 1))
    return np.split(order, ends)[1:-1]
