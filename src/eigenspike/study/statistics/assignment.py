"""The level at which a treatment was assigned, which is the level at which it can be tested.

See Lazic, Clarke-Williams and Munafò (2018), "What exactly is 'N' in cell culture and animal
experiments?".
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eigenspike.data.study import Design
from eigenspike.io.tables.sheet import role

RECORDING, WELL, PLATE = "recording", "well", "plate"
_FEW_UNITS = 20


@dataclass(frozen=True, eq=False)
class Assignment:
    """The independent units among some rows, and the blocks within which they are compared."""

    unit: str  # RECORDING, WELL, PLATE, or the name of a factor such as `animal`
    within: tuple[str, ...]  # likewise, what makes the blocks
    units: np.ndarray  # (row,) from 0
    blocks: np.ndarray  # (unit,) from 0

    def means(self, values: pd.DataFrame) -> np.ndarray:
        """(row, metric) to (unit, metric)."""
        return values.groupby(self.units).mean().to_numpy(float)

    def first(self, values: np.ndarray) -> np.ndarray:
        """(row,) to (unit,), for what is the same throughout a unit."""
        return values[np.unique(self.units, return_index=True)[1]]


def assignment_of(design: Design, rows: np.ndarray, given: np.ndarray) -> Assignment:
    """`given` is what each of these rows received.

    The unit is the largest thing that received one treatment throughout. Units are compared
    within the smallest thing that holds them whole, and within the design's other conditions. A
    factor such as the operator makes blocks too, if that leaves no unit without a counterpart.
    """
    factors = design.factors.iloc[rows]
    plates, wells = design.plates[rows], design.wells[rows]
    dishes = _count(plates) == _count(wells)
    nests = {"dish" if dishes else PLATE: plates} | ({} if dishes else {WELL: wells})
    for name in factors:
        if role(name) in ("culture", "origin"):  # A plate whose origin is not given has its own.
            nests[name] = np.where(factors[name] == "", -1 - plates, factors[name].cat.codes)
    whole = [name for name, groups in nests.items() if _fixes(groups, given)]
    unit = min(whole, key=lambda name: _count(nests[name]), default=RECORDING)
    units = _numbered(nests[unit]) if whole else _numbered(wells, given)

    holders = [name for name in nests if name not in whole and _fixes(units, nests[name])]
    within = sorted(holders, key=lambda name: -_count(nests[name]))[:1]
    blocks = _numbered(nests[within[0]] if within else np.zeros(len(rows)))
    for name in dict.fromkeys([*design.conditions, *(n for n in design.groupings if not role(n))]):
        codes = factors[name].cat.codes.to_numpy()
        finer = _numbered(blocks, codes)
        if _count(finer) == _count(blocks) or not _fixes(units, codes):
            continue
        if _fixes(given, codes):  # It is part of the treatment, as a compound is of its doses.
            continue
        # A balanced factor cannot bias the test, and few units need all their arrangements.
        if _count(units) < _FEW_UNITS and np.allclose(_means(finer, given), _means(blocks, given)):
            continue
        mixed = _mixed(finer, given)
        keeps_some = name in design.conditions and mixed[given == given.min()].any()
        if keeps_some or (mixed == _mixed(blocks, given)).all():
            blocks, within = finer, [*within, name]
    return Assignment(unit, tuple(within), units, blocks[np.unique(units, return_index=True)[1]])


def _numbered(first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    """A number from 0 for each distinct value, or pair of values."""
    numbers = pd.factorize(first, sort=True)[0]
    return numbers if second is None else _numbered(numbers * len(first) + _numbered(second))


def _count(groups: np.ndarray) -> int:
    return len(pd.unique(groups))


def _fixes(groups: np.ndarray, values: np.ndarray) -> bool:
    """Whether each group has a single value."""
    return _count(_numbered(groups, values)) == _count(groups)


def _means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(row,) its group's mean."""
    return (np.bincount(groups, values) / np.bincount(groups))[groups]


def _mixed(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(row,) whether its group has several values."""
    return pd.Series(values).groupby(groups).transform("nunique").to_numpy() > 1
