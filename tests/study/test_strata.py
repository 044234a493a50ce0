"""Curves and comparisons are made within the levels of the design's other factors."""

import numpy as np
import pandas as pd
import pytest

from eigenspike.data.study import occupancy
from eigenspike.report.pages import study_page
from eigenspike.report.text import study_words

RATE = "mean_firing_rate_hz"
DOSES = [0, 0.1, 0.3, 1, 3, 10, 30]


def crossed(**factors):
    """A well for each combination, on one plate."""
    wells = pd.MultiIndex.from_product([*map(list, factors.values())], names=list(factors))
    wells = wells.to_frame(index=False)
    return wells.assign(well=[f"A{number}" for number in wells.index])


def columns(wells, rates):
    noise = np.random.default_rng(0).normal(1, 0.01, len(wells))
    return wells.astype(str).to_dict("list") | {RATE: np.asarray(rates) * noise}


def test_each_genotype_has_its_own_curve_and_controls(findings):
    wells = crossed(drug=["TTX"], genotype=["WT", "KO"], dose=DOSES, replicate="abc")
    wells["range"] = np.where(wells["dose"] > 1, "high", "low")
    ec50s, tops = (wells["genotype"].map({"WT": a, "KO": b}) for a, b in ((0.5, 5), (2, 8)))
    found = findings(columns(wells, tops * (1 - occupancy(wells["dose"], ec50s, 1.5))))
    curves = found.dose_response.curves
    assert curves[["genotype", "units"]].values.tolist() == [["WT", 21], ["KO", 21]]
    np.testing.assert_allclose(curves[["ec50", "at_zero"]], [[0.5, 2], [5, 8]], rtol=0.1)
    assert "TTX in genotype KO (falls, EC50 5" in study_words.headline(found)
    caption = study_page.figures(found)["dose_response_ttx"].caption
    assert "Genotype WT: falls" in caption and "Genotype KO: falls" in caption


def test_a_well_is_a_per_cent_of_the_controls_of_its_own_genotype(findings):
    wells = crossed(drug=["vehicle", "TTX"], genotype=["WT", "KO"], replicate="ab")
    rates = [1.0, 3, 7, 9, 1, 1, 2, 2]  # the controls' means are 2 in WT, and 8 in KO
    figures = study_page.figures(findings(wells.to_dict("list") | {RATE: rates}))
    vehicle, _, ttx, _ = figures[f"{RATE}_per_cent_of_control"].data
    assert vehicle["y"].tolist() == [50, 150, 87.5, 112.5]
    assert ttx["y"].tolist() == [50, 50, 25, 25]


def test_neither_the_compound_nor_a_range_of_doses_parts_wells_from_their_controls(findings):
    wells = crossed(drug=["TTX"], dose=[0] * 8 + DOSES)
    wells.loc[:2, ["drug", "dose"]] = "untreated", 0
    wells["range"] = np.where(wells["dose"] > 1, "high", "low")
    rates = np.where(wells["dose"] > 0, 1.0, 8.0)
    found = findings(columns(wells, rates)).dose_response
    assert found.curves["p_value"].item() < 0.002
    assert found.points["TTX", "", ""][RATE].sum() == pytest.approx(rates.sum(), rel=0.02)


def test_a_curve_takes_no_controls_or_doses_of_another_genotype(findings):
    wells = crossed(genotype=["WT", "KO"], dose=DOSES, replicate="ab")
    wells = wells.query("genotype == 'KO' or dose in (0, 30)")
    rates = np.where(wells["genotype"] == "KO", 8 * (1 - occupancy(wells["dose"], 2, 1)), 1)
    [curve] = findings(columns(wells, rates)).dose_response.curves.itertuples()
    assert (curve.ec50, curve.at_zero, curve.units) == pytest.approx((2, 8, 14), rel=0.05)


def test_doses_added_one_after_another_have_a_curve_at_each_age(findings):
    wells = crossed(age=[14, 21], dose=DOSES, replicate="abc")
    wells = wells.assign(well=wells["replicate"], time=wells["dose"].map(DOSES.index), plate="P")
    wells["recording"] = wells["age"].astype(str) + " " + wells["time"].astype(str)
    rates = 1 - occupancy(wells["dose"], np.where(wells["age"] == 14, 0.5, 5), 1.5)
    curves = findings(columns(wells, rates)).dose_response.curves
    assert curves["ec50"].tolist() == pytest.approx([0.5, 5], rel=0.1)


def test_each_dose_is_compared_with_the_control(findings):
    wells = crossed(drug=["TTX"], dose=[0, 1, 1.0001, 30], replicate="abcd")
    wells["units"] = np.where(wells["dose"] == 1.0001, "nM", "µM")
    rates = wells["dose"].map({0: 4, 1.0001: 6, 1: 2, 30: 0})
    wells["dose"] = wells["dose"].astype(int)
    found = findings(columns(wells, rates), compare="drug")
    rows = found.comparisons.overall
    assert rows["dose"].tolist() == [0.001, 1, 30] and {*rows["level"]} == {"TTX"}
    assert rows["estimate"].tolist() == pytest.approx([2, -2, -4], abs=0.1)
    assert "TTX 30 µM: mean firing rate 100% lower" in study_words.headline(found)
    rows = findings(columns(wells, rates), compare="dose").comparisons.overall
    assert rows["estimate"].tolist() == pytest.approx([2, -2, -4], abs=0.1)


def test_a_drug_given_to_one_genotype_is_compared_with_that_genotype(findings):
    wells = crossed(genotype=["WT", "KO"], drug=["vehicle", "TTX"], replicate="abcd")
    wells = wells.query("genotype == 'KO' or drug == 'vehicle'")
    rates = np.where(wells["genotype"] == "KO", 8, 2)
    [row] = findings(columns(wells, rates), compare="drug").comparisons.overall.itertuples()
    assert (row.estimate, row.control_mean, row.wells_control) == pytest.approx((0, 8, 4), abs=0.1)


@pytest.mark.parametrize("by_plate", [False, True])
def test_genotypes_are_compared_under_the_same_drug(findings, by_plate):
    wells = crossed(genotype=["WT", "KO"], run="abcd", column=range(4))
    dosed = wells["column"] < np.where(wells["genotype"] == "KO", 3, 1)
    wells["drug"] = np.where(dosed, "TTX", "vehicle")
    wells["recording"] = wells["genotype"] + wells["run"] if by_plate else "plate"
    rates = 8 - 6 * dosed + (wells["genotype"] == "KO")
    found = findings(columns(wells, rates), compare="genotype").comparisons
    assert found.overall["estimate"].tolist() == pytest.approx([1], abs=0.1)
    assert found.by_factor["among"].tolist() == ["drug vehicle", "drug TTX"]


def test_opposite_effects_in_two_genotypes_are_reported(findings):
    wells = crossed(genotype=["WT", "KO"], drug=["vehicle", "TTX"], replicate="abcde")
    rates = 4 + (wells["drug"] == "TTX") * np.where(wells["genotype"] == "KO", 2, -2)
    found = findings(columns(wells, rates), compare="drug")
    assert found.comparisons.by_factor["estimate"].tolist() == pytest.approx([-2, 2], abs=0.1)
    assert "TTX in genotype KO: mean firing rate" in study_words.headline(found)
    assert "At each level of other factors" in study_page.render(found)


def test_each_compound_is_compared_with_its_baseline(findings):
    wells = crossed(time=["baseline", "1 h"], drug=["saline", "TTX"], replicate="abcde")
    wells = wells.assign(recording=wells["time"], well=wells["drug"] + wells["replicate"])
    rates = np.where((wells["time"] == "1 h") & (wells["drug"] == "TTX"), 0, 4)
    rows = findings(columns(wells, rates), compare="time").comparisons.overall
    estimates = rows.set_index("compound")["estimate"].to_dict()
    assert estimates == pytest.approx({"saline": 0, "TTX": -4}, abs=0.1)


def test_a_positive_control_is_not_dose_zero(findings):
    wells = crossed(drug=["A"], dose=DOSES, replicate="ab")
    others = crossed(drug=["Positive control", "DMSO + TTX"], dose=[""], replicate="ab")
    rates = [*8 * (1 - occupancy(wells["dose"], 2, 1)), 0, 0, 0, 0]
    wells = pd.concat([wells, others.assign(well=["B1", "B2", "B3", "B4"])])
    [curve] = findings(columns(wells, rates)).dose_response.curves.itertuples()
    assert (curve.ec50, curve.at_zero, curve.units) == pytest.approx((2, 8, 14), rel=0.05)
