"""The offline preprocessing, a millisecond at a time and with nothing known of the future."""

import warnings

import numpy as np

from eigenspike.preprocessing.artefacts.pulses import VISIBLE_SD, find_pulses
from eigenspike.preprocessing.artefacts.sustained import find_sustained
from eigenspike.preprocessing.artefacts.tails import TAIL_MS
from eigenspike.preprocessing.biquads import high_pass
from eigenspike.preprocessing.preprocessor import Preprocessor

_MEMORY_STEPS = 16  # enough to see that an artefact is long, and to guard its end
_PULSE_STEPS = 4  # a pulse is judged by the 3 ms before it
_CALM_STEPS = 2  # a tail takes less than this to pass through zero
_CHECKED_STEPS = 1000
_CALM_SHARES = (0.3, 0.95)  # of samples within one SD, when the noise is 2.6 or 0.5 times as large


class LivePreprocessor:
    """A pulse's tail cannot be fitted before it has passed, so it is blanked while it shows."""

    def __init__(self, preprocessor: Preprocessor, rate_hz: float) -> None:
        self.preprocessor, self.rate_hz = preprocessor, rate_hz
        self.step, channels = round(rate_hz / 1000), len(preprocessor.noise)
        self._high_pass = high_pass(preprocessor.high_pass_hz, rate_hz, channels)
        self._raw = np.zeros((_PULSE_STEPS * self.step, channels), np.float32)
        self._filtered = np.zeros((_MEMORY_STEPS * self.step, channels), np.float32)
        self._section_state = preprocessor.spike_band.resting()
        self._good = np.isfinite(preprocessor.noise)
        self._warned = False
        self._high_pass.apply(self._raw)  # compiled before the stream
        self.reset()

    def reset(self) -> None:
        self._started, self._steps, self._calm = False, 0, 0
        self._tail_steps, self._tail_channel = 0, 0
        self._filtered[:], self._section_state[:] = 0, 0

    def take(self, raw: np.ndarray) -> np.ndarray | None:
        """One step of (sample, channel) voltage as (channel, sample) white; None in an artefact."""
        preprocessor, filtered = self.preprocessor, self._filtered
        if not self._started:
            self._started, self._state, self._raw[:] = True, self._high_pass.resting(raw[0]), raw[0]
        new = self._high_pass.apply(raw, self._state)
        new = preprocessor.spike_band.apply(new, self._section_state)
        for memory, latest in ((self._raw, raw), (filtered, new)):
            memory[: -self.step] = memory[self.step :]
            memory[-self.step :] = latest
        white = preprocessor.whitener.apply(filtered[-self.step - preprocessor.whitener.delay :])
        self._watch_noise(white[self._good, -1])
        sustained = find_sustained(filtered, preprocessor.noise, self.rate_hz)
        spoilt = self._in_pulse() or (len(sustained) and sustained[-1, 1] == len(filtered))
        return None if spoilt else white

    def _in_pulse(self) -> bool:
        recent, contacts = self._filtered[-len(self._raw) :], self.preprocessor.contacts
        pulses = find_pulses(self._raw, recent, contacts, self.rate_hz)
        if len(pulses) and pulses[-1, 0] >= len(recent) - _CALM_STEPS * self.step:
            self._tail_steps = round(TAIL_MS)
            self._tail_channel = int((np.abs(recent).max(axis=0) * contacts.scales).argmax())
        elif self._tail_steps:
            tail = recent[-_CALM_STEPS * self.step :, self._tail_channel]
            shows = np.abs(tail).mean() * contacts.scales[self._tail_channel] > VISIBLE_SD / 2
            self._tail_steps = self._tail_steps - 1 if shows else 0
        return self._tail_steps > 0

    def _watch_noise(self, white: np.ndarray) -> None:
        """A wrong gain or sample type would give wrong events, or none, and no other sign."""
        self._steps += 1
        self._calm += int(np.count_nonzero(np.abs(white) < 1))
        if self._steps < _CHECKED_STEPS:
            return
        share, (fewest, most) = self._calm / (self._steps * len(white)), _CALM_SHARES
        unlike = not fewest <= share <= most
        if unlike and not self._warned:
            warnings.warn(
                f"The noise is far {'louder' if share < fewest else 'quieter'} than in the sorted "
                "recording, so the events are not to be trusted. The stream must have the same "
                "channel order, sample type and gain.",
                stacklevel=5,
            )
        self._steps, self._calm, self._warned = 0, 0, unlike
