"""The judgement on a pair of units, and why a unit is worth a look."""

import numpy as np

from eigenspike.postprocessing.curation import review
from eigenspike.postprocessing.curation.review import UnitPair
from eigenspike.postprocessing.errors import BURST_MS
from eigenspike.sorting.intervals import FEWEST_EXPECTED
from eigenspike.wording import counted, percent

PAIR_TITLES = {
    review.BURSTS: "Probably one neuron: one follows the other in bursts",
    review.TURNS: "Possibly one neuron: they take turns in time",
    review.DUPLICATE: "Possibly one neuron: they share spikes",
    review.REFRACTORY: "Probably one neuron: they share a refractory period",
    review.OVERLAP: "Possibly one neuron: their clusters overlap",
    review.APART: "Probably two neurons: their clusters stand apart",
    review.INDEPENDENT: "Two neurons: they fire independently",
}
UNLIKE = (
    "Two neurons: their waveforms differ",
    f"The cosine between their mean waveforms is below {review.ALIKE}.",
)
TWO_CLUSTERS = "Possibly two neurons: it has two clusters"


def pair_evidence(pair: UnitPair) -> str:
    """The figures behind its title."""
    apart = "" if np.isnan(pair.isolation) else f", and d' is {pair.isolation:.1f}"
    sentences = [f"The cosine between their mean waveforms is {pair.similarity:.2f}{apart}."]
    if pair.verdict == review.BURSTS:
        sentences.append(
            f"{percent(pair.following)} of the spikes of the smaller, unit {pair.small}, come "
            f"within {BURST_MS:g} ms after one of unit {pair.large}, and "
            f"{percent(pair.leading)} before."
        )
    if pair.verdict == review.TURNS:
        sentences.append("Each fires mostly while the other is silent, as under drift.")
    if pair.verdict == review.DUPLICATE:
        sentences.append(
            f"{percent(pair.coincident)} of the spikes of unit {pair.small} come within "
            f"{review.SAME_SPIKE_MS:g} ms of one of unit {pair.large}. A merge would count those "
            f"twice, so consider labelling unit {pair.small} noise instead."
        )
    if np.isnan(pair.expected):
        sentences.append("Without spike times, only their shapes can be compared.")
    elif max(pair.close, pair.expected) < FEWEST_EXPECTED:
        sentences.append("They fire together too seldom to test for one refractory period.")
    else:
        sentences.append(
            f"They fire within a refractory period of each other {counted(int(pair.close), 'time')}"
            f", where two neurons would about {counted(round(pair.expected), 'time')}."
        )
    return " ".join(sentences)
