"""The circuit's block diagram, with the sizes and word lengths of one export."""

from typing import NamedTuple

from eigenspike.circuit import blueprint as sizes
from eigenspike.circuit.export import Circuit
from eigenspike.report.figures import style
from eigenspike.report.figures.figure import Figure, Spec
from eigenspike.wording import counted, number

_HALF_WIDTH, _HALF_HEIGHT = 0.36, 0.3  # of a block, on a grid of whole numbers
_LOADED = style.PALETTE[1]


class _Block(NamedTuple):
    x: float
    y: float
    title: str
    lines: tuple[str, ...]
    colour: str = style.BLUE


def block_diagram(circuit: Circuit) -> Figure:
    blocks, links = _blocks(circuit), _links(circuit)
    arrows = [
        part
        for start, end, label in links
        if start in blocks and end in blocks
        for part in _arrow(blocks[start], blocks[end], label)
    ]
    right = max(block.x for block in blocks.values())
    hidden = {"visible": False, "fixedrange": True}
    return Figure(
        "Block diagram",
        "Grey blocks lie outside the circuit. Orange ones hold what is loaded at run time. Every "
        "sum is wide enough for any samples and any weights. Exporting runs the integer model "
        "only: the test bench simulates the Verilog, and nothing here has run on a board.",
        [],
        {
            "xaxis": hidden | {"range": [-0.38, right + 0.38]},
            "yaxis": hidden | {"range": [-0.35, 2.35]},
            "margin": dict.fromkeys("lrtb", 4),
            "shapes": [_box(block) for block in blocks.values()],
            "annotations": [*map(_words, blocks.values()), *arrows],
        },
        "full",
        320,
    )


def _blocks(circuit: Circuit) -> dict[str, _Block]:
    blueprint, trigger = circuit.blueprint, circuit.blueprint.trigger
    channels, weights = counted(blueprint.channels, "channel"), f"of {blueprint.weight_bits} bits"
    rate = f"{number(circuit.rate_hz / 1000)} kHz" if circuit.rate_hz else "the rig's own"
    kept = f"{sizes.COMPONENTS} × {blueprint.window * blueprint.channels} weights"
    sums = f"{sizes.COMPONENTS} scores", f"{blueprint.sum_bits(blueprint.window)}-bit sums"
    centroids = f"{len(circuit.real.owners)} of {sizes.CENTROIDS} in use"
    units = f"for {counted(len(circuit.group.units), 'unit')}"
    distances = f"{sizes.DISTANCE_BITS}-bit distances", "rejects if too far"
    words = f"{sizes.TIME_BITS}-bit time", f"{sizes.UNIT_BITS}-bit unit"
    blocks = {
        "electrode": _Block(0, 2, "Electrode", (channels,), style.GREY),
        "converter": _Block(1, 2, "Amplifier, ADC", (rate,), style.GREY),
        "front": _Block(2, 2, "Rig's threshold", ("cuts out spikes",), style.GREY),
        "window": _Block(2, 1, "Window", (f"{blueprint.window} samples", f"× {channels}")),
        "components": _Block(0, 1, "Components", (kept, weights), _LOADED),
        "scores": _Block(1, 1, "Multiply, add", sums),
        "centroids": _Block(0, 0, "Centroids", (centroids, units), _LOADED),
        "nearest": _Block(1, 0, "Nearest centroid", distances),
        "events": _Block(2, 0, "Events", words, style.GREY),
    }
    if not (trigger and circuit.rate_hz):
        return blocks
    low_hz, high_hz = trigger.band_hz(circuit.rate_hz)
    edges = f"{low_hz:,.0f} to {high_hz:,.0f} Hz", "adders and shifts"
    filters = f"{blueprint.channels} × {trigger.taps * blueprint.channels} weights"
    peak = "peak of energy", f"within {trigger.hold} samples"
    return blocks | {
        "front": _Block(2, 2, "Band-pass", edges),
        "filters": _Block(3, 2, "Matched filters", (filters, weights), _LOADED),
        "threshold": _Block(3, 1, "Threshold, align", peak, _LOADED),
    }


def _links(circuit: Circuit) -> list[tuple[str, str, str]]:
    """From which block, to which, and what passes."""
    blueprint = circuit.blueprint
    band, score = f"{blueprint.band_bits} bits", f"{sizes.SCORE_BITS} bits"
    return [
        ("electrode", "converter", ""),
        ("converter", "front", f"{blueprint.sample_bits} bits"),
        ("front", "window", band),
        ("front", "filters", band),
        ("filters", "threshold", score),
        ("threshold", "window", ""),
        ("window", "scores", band),
        ("components", "scores", ""),
        ("scores", "nearest", score),
        ("centroids", "nearest", ""),
        ("nearest", "events", "valid,<br>ready"),
    ]


def _box(block: _Block) -> Spec:
    return {
        "type": "rect",
        **{"x0": block.x - _HALF_WIDTH, "x1": block.x + _HALF_WIDTH},
        **{"y0": block.y - _HALF_HEIGHT, "y1": block.y + _HALF_HEIGHT},
        "line": {"color": block.colour, "width": 1.4},
        "fillcolor": style.faded(block.colour, 0.1),
    }


def _words(block: _Block) -> Spec:
    text = "<br>".join([f"<b>{block.title}</b>", *block.lines])
    return {"x": block.x, "y": block.y, "text": text, "font": {"size": 11}}


def _arrow(start: _Block, end: _Block, label: str) -> list[Spec]:
    """From a block to one beside, above or below it, with its label."""
    dx, dy = _HALF_WIDTH * (end.x - start.x), _HALF_HEIGHT * (end.y - start.y)
    tail = {"ax": start.x + dx, "ay": start.y + dy, "axref": "x", "ayref": "y"}
    look = {"showarrow": True, "arrowhead": 2, "arrowwidth": 1.4, "arrowcolor": style.INK}
    middle = {"x": (start.x + end.x) / 2, "y": (start.y + end.y) / 2}
    aside = {"yanchor": "bottom", "yshift": 3} if dx else {"xanchor": "left", "xshift": 4}
    return [
        {"x": end.x - dx, "y": end.y - dy, "text": "", **tail, **look},
        {"text": label, "font": {"size": 10}, **middle, **aside},
    ]
