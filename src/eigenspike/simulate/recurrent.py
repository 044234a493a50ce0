"""A recurrent network of spiking neurons whose bursts arise by themselves.

Leaky integrate-and-fire neurons with depressing synapses, after Tsodyks, Uziel and Markram (2000),
and with an adaptation current. Nothing here prescribes a response's shape or delay.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.compute import kernel
from eigenspike.data import SpikeTrains

STEP_S = 1e-3
SIDE_UM = 1400.0


@dataclass(frozen=True)
class RecurrentNetwork:
    """Neurons on a square, of which a 4 × 4 grid of electrodes hears the nearest.

    Voltages are in units of the threshold.
    """

    reach_um: float = np.inf  # of a connection; infinite for no spatial structure
    origins_um: tuple[tuple[float, float], ...] = ()  # places where neurons are more excitable
    excitability_scatter: float = 0.03  # SD of the neurons' steady input
    neurons: int = 576  # a square number
    targets: int = 60  # of each neuron; with `neurons`, all get the very same input
    coupling: float = 7.0  # the input if all of a neuron's sources fire once, fully rested
    heard: int = 4  # neurons on each electrode


def simulate_network(network: RecurrentNetwork, seconds: float = 150, seed: int = 0) -> SpikeTrains:
    """What the electrodes record."""
    rng = np.random.default_rng(seed)
    side = int(np.sqrt(network.neurons))
    places_um = (np.indices((side, side)).reshape(2, -1).T + rng.random((side**2, 2))) / side
    places_um *= SIDE_UM
    distances_um = np.linalg.norm(places_um[:, None] - places_um, axis=2)
    preference = rng.gumbel(size=distances_um.shape) - (distances_um / network.reach_um) ** 2
    targets = np.argsort(-preference, axis=1)[:, : network.targets].copy()
    inputs = 0.6 + network.excitability_scatter * rng.standard_normal(len(places_um))
    for origin_um in network.origins_um:
        inputs += 0.16 * (np.linalg.norm(places_um - origin_um, axis=1) < 300) - 0.04

    electrodes_um = SIDE_UM * (np.indices((4, 4)).reshape(2, -1).T[:, ::-1] + 0.5) / 4
    nearest = np.argsort(np.linalg.norm(electrodes_um[:, None] - places_um, axis=2), axis=1)
    electrode_of = np.full(len(places_um), -1)
    electrode_of[nearest[:, : network.heard]] = np.arange(16)[:, None]
    noise = rng.standard_normal(2**18).astype(np.float32)
    offsets = rng.integers(len(noise) - len(inputs), size=round(seconds / STEP_S))
    weight = network.coupling / targets.shape[1]
    steps, sources = np.array(_run(inputs, targets, weight, noise, offsets, electrode_of)).T
    times_s = (steps + rng.random(len(steps))) * STEP_S
    names = tuple(map(str, range(16)))
    return SpikeTrains(times_s, sources, names, np.array([[0.0, seconds]]), None, electrodes_um)


@kernel
def _run(
    inputs: np.ndarray,
    targets: np.ndarray,
    weight: float,
    noise: np.ndarray,
    offsets: np.ndarray,
    electrode_of: np.ndarray,
) -> list[tuple[int, int]]:
    """The (step, electrode) of each spike that is heard. Time constants are in steps."""
    count, spikes = len(inputs), [(0, 0)]
    voltage, current, adaptation = np.zeros(count), np.zeros(count), np.zeros(count)
    resources, last = np.ones(count), np.full(count, -10_000)
    for step, offset in enumerate(offsets):
        kicks = noise[offset : offset + count]
        for cell in range(count):
            drive = inputs[cell] - adaptation[cell] - voltage[cell]
            voltage[cell] += drive / 20 + current[cell] / 8 + 0.04 * kicks[cell]
            current[cell] += 1e-12 - current[cell] / 8  # never so small that arithmetic slows
            adaptation[cell] += 1e-12 - adaptation[cell] / 800
        for cell in range(count):
            if voltage[cell] > 1 and step - last[cell] > 3:
                resources[cell] = 1 - (1 - resources[cell]) * np.exp((last[cell] - step) / 1200)
                for target in targets[cell]:
                    current[target] += weight * resources[cell]
                resources[cell] *= 0.7
                voltage[cell], last[cell] = 0, step
                adaptation[cell] += 0.03
                if electrode_of[cell] >= 0:
                    spikes.append((step, electrode_of[cell]))
    return spikes[1:]
