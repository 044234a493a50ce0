"""From measures to a verdict.

Six questions are each answered by a measure, and are in doubt while that is within a standard
error of its boundary. Where changing the doubtful answers would change the verdict, it is
`undecided` between the two likeliest.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from eigenspike.bursts.spread import shape
from eigenspike.bursts.spread.agreement import Agreement, Answer
from eigenspike.bursts.spread.clusters import Clusters, find_clusters
from eigenspike.bursts.spread.order import OrderModel
from eigenspike.bursts.spread.result import (
    NO_REPEATABLE_ORDER,
    ONE_PATH,
    ORDER_WITHOUT_DELAY,
    SEVERAL_PATHS,
    VARYING_PATH,
)
from eigenspike.bursts.spread.sample import CUT_SHORT
from eigenspike.bursts.spread.variance import FEWEST_CONTACTS, Partition

FEWEST_BURSTS = 8  # with fewer, even perfect agreement is too likely by chance
LEVEL = 1 / 128  # for each of two tests: of a shared order and of a varying one
LEAST_SHARED = 0.03  # smaller shares of the timing are too faint to call an order,
LEAST_STRUCTURED = 0.055
MOST_UNSEEN = 0.15  # and there is none only if this much can be ruled out
WAVERING = 0.25  # one path may vary by this share of what its bursts have in common
SMALLEST_DELAY = 0.04  # SD over electrodes, in widths of a response,
RISES_IN_WIDTH = 2.0  # or in this many of its rise times if that is less
MISFIT = 0.15  # of the SD of the widths may be left over by the correction for shape,
CHANGE_MISFIT = 0.25  # and this much where shape changes between bursts

NO, YES, DOUBTED = Answer(False, np.inf), Answer(True, np.inf), Answer(False, 0.5)


@dataclass(frozen=True, eq=False)
class Judgement:
    candidates: tuple[str, ...]  # one verdict, or the two likeliest
    varies: bool  # the order changes from burst to burst, in concert
    clusters: Clusters | None  # where the first candidate is `several_paths`
    null: str  # as in OrderTest
    test: Agreement


def judge(model: OrderModel) -> Judgement:
    parts, slack = model.partition, model.phase.slack
    answers = {
        "shared": _present(parts.shared, LEAST_SHARED, MOST_UNSEEN),
        "varies": _present(parts.concerted, LEAST_STRUCTURED**2, MOST_UNSEEN**2),
        "steady": _steady(parts),
        "delayed": NO,
        "delays_vary": NO,
        "clustered": NO,
    }
    if len(model.mean) < FEWEST_CONTACTS:
        # Concert cannot show, so an order is steady only if it outweighs all the rest.
        answers["varies"] = DOUBTED
        answers["steady"] = YES if parts.shared.value > 0.5 else Answer(True, 0.5)
    surplus = clusters = None
    if answers["shared"] != NO:
        answers["delayed"], surplus = _delayed(model)
    if answers["delayed"].surely and answers["varies"] != YES:
        # There is a path in any case, so the only question left is whether it is steady.
        steady = answers["steady"]
        answers["varies"] = NO if steady.surely else Answer(not steady.yes, steady.confidence)
    if answers["varies"] != NO:
        answers["delays_vary"] = _unless_shape(shape.changing_delays(model), slack)
        clusters = find_clusters(model, answers["delayed"])
        answers["clustered"] = clusters.separate if clusters else NO
    if shape.open_end(model.sample) > CUT_SHORT:
        answers["delayed"] = answers["delays_vary"] = Answer(answers["delayed"].yes, 0)

    candidates = _candidates(answers)
    null, test = "shared", parts.shared
    if answers["varies"].yes and candidates[0] != ONE_PATH and not answers["steady"].yes:
        null, test = "varying", parts.concerted
    elif candidates[0] == ORDER_WITHOUT_DELAY and surplus:
        null, test = "delay", surplus
    several = clusters if candidates[0] == SEVERAL_PATHS else None
    return Judgement(candidates, answers["varies"].yes, several, null, test)


def verdict_for(
    shared: bool, varies: bool, steady: bool, delayed: bool, delays_vary: bool, clustered: bool
) -> str:
    if varies and delays_vary and clustered:
        return SEVERAL_PATHS
    if varies and delays_vary and not (shared and steady):
        return VARYING_PATH
    if shared and delayed:
        return ONE_PATH
    return ORDER_WITHOUT_DELAY if shared or varies else NO_REPEATABLE_ORDER


def _candidates(answers: dict[str, Answer]) -> tuple[str, ...]:
    """The verdict on the answers as they stand, and the nearest other that doubt allows."""
    given = {question: answer.yes for question, answer in answers.items()}
    doubtful = [question for question, answer in answers.items() if answer.confidence < 1]
    changes = [c for size in range(len(doubtful) + 1) for c in combinations(doubtful, size)]
    changes.sort(key=lambda change: sum(answers[question].confidence for question in change))
    verdicts = (verdict_for(**given | {q: not given[q] for q in change}) for change in changes)
    return tuple(dict.fromkeys(verdicts))[:2]


def _present(measure: Agreement, least: float, most_unseen: float) -> Answer:
    """Yes takes more than chance and more than a trace; no takes the power to have seen it."""
    if measure.p_value <= LEVEL and measure.value > least:
        return YES
    if (
        measure.value < least + measure.error / 2
        and measure.value + 2 * measure.error < most_unseen
    ):
        return NO
    return DOUBTED


def _steady(parts: Partition) -> Answer:
    """One path needs the variation surely below its bound, and a varying path surely above half."""
    bound = max(WAVERING * parts.shared.value, LEAST_STRUCTURED) ** 2
    square, error = parts.concerted.value, parts.concerted.error
    if square > bound:
        return Answer.by(bound / 4 - square, error)
    if square > max(bound / 4, LEAST_STRUCTURED**2) and parts.concerted.p_value <= LEVEL:
        return Answer(True, 0.5)
    # A faint order is steady only if it at least outweighs the variation twice over.
    return Answer(True, (min(bound, parts.shared.value**2 / 4) - square) / (error or 1e-30))


def _delayed(model: OrderModel) -> tuple[Answer, Agreement]:
    """With the variance of the mean delays beyond all that is allowed for shape."""
    delays, slack = shape.mean_delays(model), model.phase.slack
    # A burst that rises at once and lasts for seconds still shows a delay of milliseconds.
    sharpness = float(np.clip(RISES_IN_WIDTH * model.sample.rise_share, 0.5, 1))
    allowance = delays.widths * (slack * MISFIT) ** 2 + (slack * sharpness * SMALLEST_DELAY) ** 2
    surplus = delays.beyond_shape + allowance * -1
    # The allowance is itself known only roughly.
    return Answer.by(surplus.value, max(surplus.error, allowance.value / 2)), surplus


def _unless_shape(changes: shape.Delays, slack: float) -> Answer:
    """Shape seldom changes in concert, and then plainly, so the burden of proof is on shape."""
    if changes.widths.p_value > LEVEL:
        return YES
    excess = changes.beyond_shape + changes.widths * -((slack * CHANGE_MISFIT) ** 2)
    return Answer.by(excess.value + 2 * excess.error, excess.error)
