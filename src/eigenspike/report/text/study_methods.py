"""How a study's statistics were done, for a table's cell and for a paper."""

from typing import TYPE_CHECKING, Any

from eigenspike.data.study import Comparisons, DoseResponse, Findings
from eigenspike.report.text.study_words import exclusions, is_silent, too_few, unit_noun
from eigenspike.wording import counted, listed, software

if TYPE_CHECKING:
    import pandas as pd


def names_of_tests(table: "pd.DataFrame", *, confounded: bool) -> list[str]:
    """The `method` of each row of comparisons.csv."""
    if confounded:
        return ["no test: the groups were never recorded at the same age or time"] * len(table)
    rows = zip(table.to_dict("records"), table["p_value"].notna(), strict=True)
    return [_test_name(row) if made else f"no test: {too_few(row)}" for row, made in rows]


def _test_name(row: Any) -> str:
    within = f" within each {unit_noun(row['within'])}" if row["within"] else ""
    change = ", on the change from baseline" if row["from_baseline"] else ""
    return f"permutation of {unit_noun(row['unit'], plural=True)}{within}{change}"


def methods(findings: Findings) -> str:
    """A paragraph for a paper."""
    design, wells = findings.design, findings.wells
    if not len(wells):
        return ""
    plates, distinct = len({*design.plates}), len({*design.wells})
    where = f" on {counted(plates, 'plate')}" if distinct > plates else ""
    noun = "well" if where else "culture"
    sentences = [
        f"The analysis used {software()} on {counted(wells['recording'].nunique(), 'recording')} "
        f"of {counted(distinct, noun)}{where}; each recording's report defines its metrics."
    ]
    if silent := is_silent(wells).sum():
        sentences.append(
            f"Wells without spikes ({silent:,} of {len(wells):,} recorded) were kept with rates of "
            "zero. A metric that needs spikes or bursts rests on the wells that had them."
        )
    if len(findings.excluded):
        sentences.append(f"Excluded from the recorded wells were {exclusions(findings)}.")
    if findings.comparisons:
        sentences += _comparisons(findings.comparisons)
    if findings.dose_response:
        sentences += _dose_response(findings.dose_response)
    if findings.components:
        sentences.append(
            f"Principal components are those of {len(findings.components.loadings)} standardised "
            "metrics, with a missing value set to the metric's mean."
        )
    if len(findings.persistence):
        sentences.append(
            "Persistence is the Pearson correlation, over electrodes, of the probability of "
            "leading a burst, or of the mean order, between a well's successive recordings."
        )
    return " ".join(sentences)


def _comparisons(compared: Comparisons) -> list[str]:
    made = compared.overall.dropna(subset="p_value")
    if not len(made):
        return ["There were too few independent units to test the groups against each other."]
    units = listed([unit_noun(unit) for unit in made["unit"].unique()])
    sentences = [
        f"Each level of {compared.factor} was compared with {compared.control} by the difference "
        f"of means, with the {units} as the experimental unit, in a two-sided test by "
        f"{listed(made['method'].unique().tolist())} (all arrangements, or 9,999 random ones).",
        "The 95% confidence intervals are t intervals that allow for unequal variances (HC2, with "
        "Satterthwaite's degrees of freedom).",
        f"P values were adjusted over all {counted(len(made), 'test')} by the method of Benjamini "
        "and Hochberg, and q < 0.05 was taken as a difference.",
    ]
    if len(compared.by_time) and made["time"].str.contains("; ").any():
        sentences.append(
            "Each unit's values were averaged over the times at which both groups were recorded, "
            "after removing each time's mean. Tests at single times were adjusted apart."
        )
    if "dose" in made:
        sentences.append("Each dose of a compound was a level of its own.")
    if len(compared.by_factor):
        sentences.append(
            "Groups were compared only at the levels of other factors that held both, after "
            "removing each level's mean. Tests at single levels were adjusted apart."
        )
    return sentences


def _dose_response(found: DoseResponse) -> list[str]:
    curves = found.curves
    units = listed([unit_noun(unit, plural=True) for unit in curves["unit"].unique()])
    scale = (
        " as a percentage of each well's baseline" if curves["percent_of_baseline"].any() else ""
    )
    each = (
        "compound, time and level of other factors"
        if curves["among"].any()
        else "compound and time"
    )
    return [
        f"For each {each}, a trend with dose was sought in each metric{scale}, by the "
        f"best fit among Hill curves against 1,999 permutations of the doses among {units}, with "
        "the controls of the same plates at dose zero. The mean firing rate was the primary "
        "endpoint; p values were adjusted over the other metrics (Benjamini and Hochberg).",
        "Where q < 0.05, a four-parameter Hill curve (slope 0.5 to 8) was fitted by weighted least "
        "squares, with variance a power of the mean and each plate scaled to the mean plate.",
        "No curve was fitted where a middle dose differed in one direction from both the lowest "
        "and the highest (Welch's tests, Bonferroni-adjusted), which counted as a trend too.",
        "The EC50 is given where it lay within the tested doses, with its 95% profile interval.",
    ]
