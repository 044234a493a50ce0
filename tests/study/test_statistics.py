import numpy as np
import pandas as pd
import pytest
from scipy import stats

from eigenspike.data.study import occupancy
from eigenspike.report.pages import study_page
from eigenspike.report.text import study_methods, study_words
from eigenspike.study.statistics import hill
from eigenspike.study.statistics.difference import mean_difference, permutation_test

RATE = "mean_firing_rate_hz"
DOSES = np.array([0, 0, 0.1, 0.3, 1, 3, 10, 30])


def plates(count, wells):
    return {
        "recording": np.repeat([f"p{number}" for number in range(count)], wells),
        "well": np.tile([f"A{number + 1}" for number in range(wells)], count),
    }


def group(treated):
    return {"group": np.where(treated, "drug", "control")}


def rate_row(found):
    return found.comparisons.overall.set_index("metric").loc[RATE]


@pytest.mark.parametrize("paired", [False, True])
def test_the_test_and_the_interval_equal_scipy_s(paired):
    random = np.random.default_rng(0)
    drug, control = random.normal(1, 2, 7), random.normal(0, 1, 7 if paired else 5)
    values = np.append(drug, [*control, np.nan])[:, None]
    treated = np.arange(len(values)) < 7
    blocks = np.append(np.arange(14) % 7, 7) if paired else np.zeros(13, int)
    exact = stats.permutation_test(
        (drug, control),
        lambda a, b: abs(a.mean() - b.mean()),
        permutation_type="samples" if paired else "independent",
        alternative="greater",
    )
    assert permutation_test(values, treated, blocks)[0] == pytest.approx([exact.pvalue])
    t = (
        stats.ttest_rel(drug, control)
        if paired
        else stats.ttest_ind(drug, control, equal_var=False)
    )
    [estimate], [margin] = mean_difference(values, treated, blocks)
    assert (estimate - margin, estimate + margin) == pytest.approx(t.confidence_interval())


@pytest.mark.parametrize("size", [4, 20])
def test_random_permutations_give_even_p_values_where_nothing_differs(size):
    blocks = np.repeat(np.arange(6), size)
    values = np.random.default_rng(1).lognormal(size=(len(blocks), 150)) * (1 + blocks[:, None])
    p_values, _ = permutation_test(values, np.arange(len(blocks)) % 2 == 0, blocks)
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_wells_are_compared_within_their_plates(findings):
    treated = np.array([1, 1, 1, 0] * 4 + [1, 0, 0, 0] * 4, bool)
    rates = np.repeat([10.0, 2.0], 16) - treated + np.random.default_rng(0).normal(0, 0.01, 32)
    found = findings(plates(8, 4) | group(treated) | {RATE: rates}, compare="group")
    row = rate_row(found)
    assert (row["method"], row["wells_level"]) == ("permutation of wells within each plate", 16)
    assert row["estimate"] == pytest.approx(-1, abs=0.02) and row["q_value"] < 0.001
    assert "Against control, drug: mean firing rate 25.1% lower" in study_words.headline(found)
    assert "the well as the experimental unit" in study_methods.methods(found)


@pytest.mark.parametrize(
    ("count", "p_value", "words"),
    [(4, np.nan, "no p is given"), (6, 0.1, "no p can fall below"), (8, 2 / 70, "higher")],
)
def test_a_whole_plate_is_one_unit(findings, count, p_value, words):
    treated = np.arange(12 * count) >= 6 * count
    columns = plates(count, 12) | group(treated) | {RATE: np.arange(12.0 * count)}
    found = findings(columns, compare="group")
    assert rate_row(found)["p_value"] == pytest.approx(p_value, nan_ok=True)
    assert words in study_words.headline(found)


def test_a_second_factor_is_not_taken_for_the_treatment(findings):
    treated, knockout = np.isin(range(14), [0, 1, 2, 3, 4, 7, 8]), np.arange(14) < 7
    columns = plates(1, 14) | group(treated) | {"genotype": np.where(knockout, "KO", "WT")}
    row = rate_row(findings(columns | {RATE: 1.0 + knockout}, compare="group"))
    assert row[["estimate", "p_value", "within"]].tolist() == [0, 1, "plate and genotype"]


def test_wells_from_one_animal_are_one_unit(findings):
    animals = np.arange(24) % 6
    columns = (
        plates(2, 12) | group(animals < 3) | {"animal": animals.astype(str), RATE: 1.0 * animals}
    )
    row = rate_row(findings(columns, compare="group"))
    assert (row["method"], row["p_value"]) == ("permutation of animals", 0.1)


def test_a_well_recorded_at_several_ages_counts_once(findings):
    ages, treated = np.repeat([7, 14, 21], 8), np.arange(24) % 8 < 4
    rates = np.where((ages == 7) & (np.arange(24) < 3), np.nan, 10.0 * ages + 2 * treated)
    columns = plates(3, 8) | group(treated) | {"age": ages.astype(str), RATE: rates}
    found = findings(columns | {"plate": "P"}, compare="group")
    assert rate_row(found)[["estimate", "p_value"]].tolist() == pytest.approx([2, 2 / 70])
    assert found.comparisons.by_time["time"].tolist() == ["7", "14", "21"]
    assert rate_row(findings(columns, compare="group"))["time"] == "21"


def test_a_well_is_compared_with_its_own_baseline(findings):
    before, treated = np.array([1.0, 9, 3, 7, 8, 2, 6, 4]), np.arange(8) < 4
    columns = (
        plates(2, 8) | group(np.tile(treated, 2)) | {"time": np.repeat(["baseline", "1 h"], 8)}
    )
    columns[RATE] = np.append(before, before + 0.25 - 0.125 * treated)
    row = rate_row(findings(columns, compare="group"))
    assert row[["estimate", "p_value", "from_baseline"]].tolist() == [-0.125, 2 / 70, True]
    row = rate_row(findings(columns, compare="time"))
    assert (row["method"], row["p_value"]) == (
        "permutation of recordings within each well",
        2 / 256,
    )


def test_groups_of_different_ages_get_no_p(findings):
    treated = np.arange(8) < 4
    columns = (
        plates(8, 1) | group(treated) | {"age": np.where(treated, "7", "14"), RATE: 1.0 * treated}
    )
    row = rate_row(findings(columns, compare="group"))
    assert np.isnan(row["p_value"]) and "same age" in row["method"]


def test_planted_ec50s_lie_in_their_intervals():
    random, doses = np.random.default_rng(0), np.repeat(DOSES, 4)
    inside, widths = [], []
    for ec50 in 10 ** random.uniform(-0.3, 0.7, 60):
        curve = hill.fit(doses, (1 - occupancy(doses, ec50, 1.5)) * random.gamma(25, size=32))
        inside.append(curve["low"] <= ec50 <= curve["high"])
        widths.append(curve["high"] / curve["low"])
    assert np.mean(inside) >= 0.9 and np.median(widths) < 3


def test_each_compound_gets_an_ec50_or_the_reason_why_not(findings):
    compounds, doses = np.tile(np.repeat(["A", "B", "C"], 8), 3), np.tile(DOSES, 9)
    ec50s = pd.Series(compounds).map({"A": 2.0, "B": np.inf, "C": 80.0}).to_numpy()
    noise = np.random.default_rng(0).normal(1, 0.02, 72)
    rates = np.repeat([1, 3, 9], 24) * (1 - occupancy(doses, ec50s, 1.0)) * noise
    found = findings(
        plates(3, 24) | {"drug": compounds, "dose (µM)": doses.astype(str), RATE: rates}
    )
    curves = found.dose_response.curves.set_index("compound")
    assert curves.loc["A", "low"] < 2 < curves.loc["A", "high"] < 2.5
    assert curves.loc["B", "outcome"] == "no trend"
    assert curves.loc["C", "outcome"] == "falls; EC50 above the doses"
    assert curves.loc[["B", "C"], ["ec50", "low", "high"]].isna().all(axis=None)
    figure = study_page.figures(found)["dose_response_a"]
    assert figure.layout["xaxis"]["type"] == "log" and "µM" in figure.caption
    assert figure.data[1]["x"][[0, -1]] == pytest.approx([0.1, 30])


@pytest.mark.parametrize(("way", "outcome"), [(1, "rises, then falls"), (-1, "falls, then rises")])
def test_a_response_that_turns_back_gets_no_ec50(findings, way, outcome):
    doses = np.repeat(DOSES, 4)
    rates = np.random.default_rng(0).normal(4, 0.2, 32) + way * 2 * np.isin(doses, [1, 3])
    found = findings(plates(1, 32) | {"dose": doses.astype(str), RATE: rates})
    [curve] = found.dose_response.curves.itertuples()
    assert curve.outcome == outcome and curve.q_value < 0.01 and np.isnan(curve.ec50)


def test_doses_given_to_whole_plates_are_tested_among_plates(findings):
    doses = np.repeat(DOSES, 6)
    curves = findings(plates(8, 6) | {"dose": doses.astype(str), RATE: doses}).dose_response.curves
    assert curves[["unit", "units"]].values.tolist() == [["plate", 8]]


def test_components_are_those_of_the_standardised_metrics(findings):
    names = [RATE, "burst_rate_per_min", "burst_duration_s", "spikes_per_burst"]
    values = (
        np.random.default_rng(0).normal(size=(20, 4)) @ np.triu(np.ones((4, 4))) * [1, 9, 99, 1]
    )
    found = findings(plates(1, 20) | dict(zip(names, values.T, strict=True))).components
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(values.T))[::-1]
    np.testing.assert_allclose(found.variance_ratio, eigenvalues[:3] / 4)
    r = np.corrcoef(values[:, 2], found.scores["pc2"])[0, 1]
    assert found.loadings.loc["burst_duration_s", "pc2"] == pytest.approx(r)


def test_an_order_persists_where_it_was_kept(findings):
    random = np.random.default_rng(0)
    columns = plates(2, 6) | {"plate": "P", "age": np.repeat(["7", "14"], 6)}
    electrodes = pd.DataFrame(plates(2, 6)).merge(pd.Series(range(16), name="place"), "cross")
    electrodes = electrodes.assign(
        electrode=electrodes["well"] + "_" + electrodes.pop("place").astype(str),
        earliness=np.tile(random.normal(size=96), 2),
        lead_probability=random.random(192),
    )
    table = findings(columns, electrodes).persistence
    assert table["order_r"].tolist() == pytest.approx([1] * 6)
    assert (
        table["order_p_value"].tolist() == [1 / 6] * 6 and table["order_chance"].abs().max() < 0.5
    )
    first = electrodes.query("well == 'A1'")["lead_probability"].to_numpy().reshape(2, 16)
    assert table["origins_r"].iloc[0] == pytest.approx(np.corrcoef(first)[0, 1])


def test_an_untested_trend_is_not_called_absent(findings):
    found = findings(
        plates(1, 4) | {"drug": "TTX", "dose": ["0", "1", "3", "9"], RATE: [9, 5, 1, 0]}
    )
    assert "Too few wells" in study_words.headline(found)
