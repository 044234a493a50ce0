"""Each row's compound and dose, from the columns that state them."""

import re

import numpy as np
import pandas as pd

from eigenspike.data import InputError
from eigenspike.io.tables.sheet import role
from eigenspike.study import labels


def doses_of(text: pd.DataFrame) -> pd.DataFrame:
    """Each compound's doses in one unit: its commonest."""
    column, treatment = column_for(text, "dose"), column_for(text, "treatment")
    compounds = text[treatment] if treatment else pd.Series(column or "", text.index)
    doses = pd.DataFrame({"compound": compounds, "dose": np.nan, "unit": ""})
    if column is None:
        return doses
    doses[["dose", "unit"]] = pd.DataFrame(map(labels.quantity, text[column]), text.index)
    doses.loc[text[column].map(labels.is_control), "dose"] = 0.0
    in_heading = re.search(r"[(\[](.+)[)\]]|[ _](.+)", column)
    if in_heading:
        unit = (in_heading[1] or in_heading[2]).strip("([])")
        doses["unit"] = doses["unit"].replace("", unit)
    elif units := _units_column(text, column):
        doses["unit"] = doses["unit"].mask(doses["unit"] == "", text[units])
    for compound, given in doses[doses["dose"] > 0].groupby("compound")["unit"]:
        usual = given.mode()[0]
        other = given[given.map(labels.folded) != labels.folded(usual)]
        ratios = other.map(labels.molar).astype(float) / labels.molar(usual)
        if ratios.isna().any():
            raise InputError(
                f"The doses of {compound} are in {usual!r} and {other[ratios.isna()].iloc[0]!r}. "
                "Give them all in one unit."
            )
        # Rounded, so that 1000 nM and 1 µM are one dose.
        converted = doses.loc[other.index, "dose"] * ratios
        doses.loc[other.index, "dose"] = converted.map("{:.12g}".format).astype(float)
        doses.loc[given.index, "unit"] = usual
    return doses


def column_for(text: pd.DataFrame, kind: str) -> str | None:
    """The first column in this role that varies, or else that is filled."""
    filled = [name for name in text if role(name) == kind and (text[name] != "").any()]
    return min(filled, key=lambda name: text[name].nunique() == 1, default=None)


def unambiguous(column: pd.Series, doses: pd.DataFrame) -> pd.Series:
    """Beside a column of units, "1" may be 1 nM in one row and 1 µM in another."""
    if (doses["dose"].groupby([doses["compound"], column]).nunique() < 2).all():
        return column
    return column.mask(doses["dose"] > 0, doses["dose"].map("{:g} ".format) + doses["unit"])


def _units_column(text: pd.DataFrame, dose: str) -> str | None:
    """Where the sheet and the files each have doses, a column of units follows its own."""
    columns = [name for name in text if role(name) in ("dose", "dose_unit")]
    if sum(role(name) == "dose" for name in columns) > 1:
        columns = columns[columns.index(dose) + 1 :][:1]
    return column_for(text[columns], "dose_unit")
