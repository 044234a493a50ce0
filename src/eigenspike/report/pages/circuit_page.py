"""The page that comes with a circuit: what it is, and what its word lengths cost in accuracy."""

import math
from operator import attrgetter
from typing import Any

import numpy as np

from eigenspike.circuit.export import Exported
from eigenspike.report.figures import style
from eigenspike.report.figures.circuit_diagram import block_diagram
from eigenspike.report.figures.figure import Figure, axes, axis, line, rule
from eigenspike.report.pages.page import Column, Listing, Page, Section
from eigenspike.wording import counted, listed

_POOR = 0.8  # a unit's accuracy
_FILES = {
    "spike_sorter.v": "The circuit. It holds no coefficients, so it serves any fit of this shape.",
    "coefficients.hex": "Address and word, a line each, to write to the load port.",
    "coefficients.json": "The same by name, with how to scale the recording's values.",
    "bench.v": "The test bench: iverilog -o bench bench.v spike_sorter.v && vvp bench",
    "samples.hex": "Test input, a frame a line.",
    "events.hex": "What the integer model gives for it: time and unit.",
}


def render(exported: Exported, *, source: str) -> str:
    """One HTML file's text. `source` names the input."""
    circuit = exported.circuit
    files = [Column("File", list(_FILES)), Column("Holds", list(_FILES.values()))]
    return Page(
        kind="Circuit",
        source=source,
        headline=exported.headline,
        attention=_attention(exported),
        facts=_facts(exported),
        sections=[
            Section("Design", {"diagram": block_diagram(circuit)}),
            Section(
                "Word length",
                {name: _word_length(exported, name) for name in ("sample", "weight")},
                "Accuracy is hits / (hits + misses + false events), averaged over the units, with "
                "the software's spikes taken as the truth. Agreement compares events with those of "
                "the same circuit in floating point, so it shows the cost of rounding alone.",
            ),
            Section(
                "Units and files",
                {"units": _units(exported), "files": Listing("Files", "", files, "half")},
            ),
        ],
    ).html()


def _attention(exported: Exported) -> list[str]:
    circuit, notes = exported.circuit, []
    if circuit.simulated:
        notes.append(
            "The sorted data were not at hand, so the circuit was trained and tested on a "
            "simulation of the model. Expect less of it on the real signal."
        )
    if len(poor := circuit.group.units[exported.chosen.accuracies < _POOR]):
        notes.append(f"Accuracy is below {_POOR} for unit {listed(poor.tolist())}.")
    if exported.chosen.accuracy < exported.unrounded_accuracy - 0.02:
        notes.append(
            f"Longer words would help: in floating point it is {exported.unrounded_accuracy:.2f}."
        )
    return notes


def _facts(exported: Exported) -> dict[str, Any]:
    circuit, blueprint = exported.circuit, exported.circuit.blueprint
    facts = {
        "Group": circuit.group.name,
        "Channels": blueprint.channels,
        "Units": len(circuit.group.units),
        "Agreement with floating point": f"{exported.chosen.agreement:.2%}",
        "Cycles a spike": blueprint.spike_cycles,
    }
    if not (blueprint.trigger and circuit.rate_hz):
        return facts
    slowest_mhz = math.ceil(blueprint.frame_cycles * circuit.rate_hz / 1e5) / 10
    return facts | {
        "Slowest clock": f"{slowest_mhz} MHz",
        "Signal needed after a peak": f"{1000 * blueprint.trigger.delay / circuit.rate_hz:.1f} ms",
    }


def _word_length(exported: Exported, name: str) -> Figure:
    other = "weight" if name == "sample" else "sample"
    varied, fixed = attrgetter(f"{name}_bits"), attrgetter(f"{other}_bits")
    evaluations = [
        evaluation
        for evaluation in exported.evaluations
        if fixed(evaluation) == fixed(exported.chosen)
    ]
    bits = [varied(evaluation) for evaluation in evaluations]
    curves = {
        "Accuracy": ([evaluation.accuracy for evaluation in evaluations], style.BLUE),
        "Agreement with floating point": (
            [evaluation.agreement for evaluation in evaluations],
            style.RED,
        ),
    }
    traces = [
        line(bits, values, colour, name=label, mode="lines+markers")
        for label, (values, colour) in curves.items()
    ]
    level = line([bits[0], bits[-1]], 2 * [exported.unrounded_accuracy], style.GREY, 1)
    return Figure(
        f"Bits a {name}",
        f"With {fixed(exported.chosen)}-bit {other}s. The dotted line marks this circuit.",
        [*traces, level | {"name": "Accuracy in floating point"}],
        axes(
            axis(f"Bits a {name}", tickvals=bits),
            "Accuracy, or agreement",
            showlegend=True,
            shapes=[rule(varied(exported.chosen), style.GREY)],
        ),
    )


def _units(exported: Exported) -> Listing:
    circuit = exported.circuit
    units, owners = circuit.group.units, circuit.real.owners
    tested = np.count_nonzero(circuit.test_set.units == units[:, None], axis=1)
    return Listing(
        "Units",
        f"Numbered as in the sort. Of the {len(owners)} centroids in use, "
        f"{np.count_nonzero(owners < 0)} catch noise and rebounds. The test had "
        f"{counted(int(tested.sum()), 'spike')}; an accuracy below 0.5 counts as 0.",
        [
            Column("Unit", units),
            Column("Centroids", np.count_nonzero(owners == units[:, None], axis=1)),
            Column("Spikes tested", tested),
            Column("Accuracy", exported.chosen.accuracies, decimals=3),
        ],
        "half",
    )
