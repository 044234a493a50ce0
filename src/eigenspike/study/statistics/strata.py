"""Like is set against like: wells of the same genotype, say, and with the same other drugs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eigenspike.data.study import Design


class Stratum(NamedTuple):
    """Rows that are alike in the other factors."""

    levels: dict[str, str]  # by factor
    rows: np.ndarray  # (row,) bool

    @property
    def label(self) -> str:
        return ", ".join(f"{factor} {level or 'blank'}" for factor, level in self.levels.items())


def matched(design: Design, treated: np.ndarray, controls: np.ndarray) -> list[Stratum]:
    """The strata that hold both groups. A row with no like in the other group is in none.

    A factor that no two such rows share, like the dose, is part of what is compared.
    """
    strata = [Stratum({}, treated | controls)]
    for factor in design.conditions:
        finer = [part for each in strata for part in _divided(design, each, factor)]
        strata = [s for s in finer if treated[s.rows].any() and controls[s.rows].any()] or strata
    varying = [f for f in strata[0].levels if len({each.levels[f] for each in strata}) > 1]
    return [Stratum({f: levels[f] for f in varying}, rows) for levels, rows in strata]


def dose_series(
    design: Design, factors: Sequence[str], treated: np.ndarray, controls: np.ndarray
) -> list[Stratum]:
    """One compound's rows, with their controls, at each level of the factors that cross its doses.

    A factor that only restates the dose, or only names each well, divides nothing.
    """
    strata = [Stratum({}, treated | controls)]
    cells = design.factors.assign(**{"": design.doses["dose"].fillna(0)})[treated | controls]
    for factor in factors:
        pairs = cells[[factor, ""]].drop_duplicates()
        if pairs[factor].is_unique or pairs[""].is_unique:
            continue
        column = design.factors[factor]
        shared_controls = controls & set(column[treated]).isdisjoint(column[controls])
        if shared_controls.any() and column[treated].nunique() == 1:
            continue
        strata = [
            Stratum(part.levels, part.rows | (each.rows & shared_controls))
            for each in strata
            for part in _divided(design, each, factor)
            if treated[part.rows].any()
        ]
    return strata


def _divided(design: Design, stratum: Stratum, factor: str) -> Iterator[Stratum]:
    column = design.factors[factor].cat
    codes = column.codes.to_numpy()
    for code in np.unique(codes[stratum.rows]):
        levels = stratum.levels | {factor: column.categories[code]}
        yield Stratum(levels, stratum.rows & (codes == code))
