"""A model's templates, moved to wherever the tissue is and made ready for matching."""

from typing import NamedTuple

import numpy as np

from eigenspike.preprocessing.filters import TERMS
from eigenspike.preprocessing.matched_filters import MatchedFilters
from eigenspike.sorting.matching.bank import TemplateBank, build_bank
from eigenspike.sorting.model import GroupModel
from eigenspike.sorting.motion.kriging import Kriging
from eigenspike.sorting.templates.templates import knot_weights

_REMEMBERED_TEMPLATES = 1500  # in all the shifts together


class ShiftedTemplates(NamedTuple):
    scores: np.ndarray  # (template, slot, component)
    filters: MatchedFilters
    bank: TemplateBank


class TemplateInterpolator:
    """Remembers its latest shifts, since the tissue stays put for many blocks."""

    def __init__(self, model: GroupModel) -> None:
        self.model, self.kriging = model, None
        if model.motion and (model.motion.drift or len(model.templates.knots_um)):
            self.kriging = Kriging(model.preprocessor, model.motion.positions_um)
        self._moved: dict[tuple[int, float], np.ndarray] = {}
        self._recent: dict[bytes, ShiftedTemplates] = {}

    def shifts_um(self, time_s: float, sites: np.ndarray) -> np.ndarray:
        motion = self.model.motion
        return motion.shifts_um(time_s, sites) if motion else np.zeros(len(sites))

    def at(self, time_s: float) -> ShiftedTemplates:
        """The templates as they were at this time of the model's recording, or nearest to it."""
        shifts_um = self.shifts_um(time_s, self.model.templates.sites)
        if (shifted := self._recent.get(shifts_um.tobytes())) is None:
            if len(self._recent) * len(shifts_um) > _REMEMBERED_TEMPLATES:
                self._recent = {}
            shifted = self._recent[shifts_um.tobytes()] = self._shifted(shifts_um)
        return shifted

    def _shifted(self, shifts_um: np.ndarray) -> ShiftedTemplates:
        model, templates = self.model, self.model.templates
        scores = templates.scores
        if kriging := self.kriging:
            scores = np.stack(
                [self._move(kriging, *pair) for pair in enumerate(shifts_um.tolist())]
            )
        waves, window = scores @ model.courses, model.basis.components.shape[1]
        filters, bank = build_bank(
            waves, model.template_channels, templates.rates_hz, templates.spreads, window
        )
        # What the bank leaves out is never subtracted, so it must not be added back either.
        slots = model.template_channels[:, :, None] == bank.channels[:, None]
        courses = bank.courses[:, :, TERMS : TERMS + window] @ model.basis.components.T
        return ShiftedTemplates(slots @ bank.footprints.swapaxes(1, 2) @ courses, filters, bank)

    def _move(self, kriging: Kriging, template: int, shift_um: float) -> np.ndarray:
        if (template, shift_um) not in self._moved:
            templates, shifts_um = self.model.templates, np.array([shift_um])
            matrices = kriging.matrices(templates.sites[template], shifts_um)
            moved = matrices @ templates.scores[template]
            weights = knot_weights(shifts_um, templates.knots_um)
            correction = np.einsum("in,nkr->ikr", weights, templates.corrections[template])
            self._moved[template, shift_um] = (moved + correction)[0]
        return self._moved[template, shift_um]
