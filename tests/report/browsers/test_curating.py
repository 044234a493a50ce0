import shlex
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import eigenspike
from eigenspike.cli import app
from eigenspike.postprocessing.correlograms import correlograms
from eigenspike.postprocessing.curation.editor import Editor
from eigenspike.report.pages import sort_page
from eigenspike.simulate import score_labels, simulate_waveforms

SPIKES = 2400  # of each neuron: more than the page holds of a unit


@pytest.fixture(scope="module")
def planted():
    """Unit 4 is two neurons. A third is unit 5 in the first half, and unit 6 in the second."""
    waveforms, truth = simulate_waveforms((SPIKES,) * 4, channels=4, seed=1)
    result = eigenspike.sort(waveforms)
    sorting = result.sorting
    assert score_labels(truth, sorting.spikes.units).accuracy > 0.99
    editor = Editor(sorting)
    editor.merge([0, 1])
    editor.split([2], np.arange(len(editor.spikes([2]))) > SPIKES // 2)
    return replace(result, sorting=editor.finish()), truth


def draw_round(tab, card, left, right):
    """Outlines the whole height of a plot, between these fractions of its width."""
    tab.plot(card)
    [box] = tab.boxes(f"{card} .nsewdrag")
    x0, x1 = (box["x"] + 2 + share * (box["width"] - 4) for share in (left, right))
    top, bottom = box["top"] + 2, box["bottom"] - 2
    tab.drag([(x0, top), (x1, top), (x1, bottom), (x0, bottom), (x0, top + 20)])
    tab.until("!document.querySelector('[data-act=split]').disabled")


def test_an_over_split_and_a_false_merge_are_repaired(tab, planted, tmp_path, monkeypatch):
    result, truth = planted
    place = result.save(tmp_path / "rat's day 1")
    tab.open((place / "report.html").as_uri() + "#curate")
    assert tab.texts("#queue b")[:2] == ["5 + 6", "4"]
    assert "take turns" in tab.text("#judgement")
    tab.press("j")

    tab.press("ArrowDown")
    assert "two clusters" in tab.text("#judgement")
    draw_round(tab, "#curate-amplitudes", 0, 0.3)
    tab.press("s")
    assert tab.texts("#edits li")[-1] == "Split 4 into 8 and 9"
    tab.press("z")
    draw_round(tab, "#curate-scores", 0.5, 1)
    tab.press("s")
    tab.press("m")

    tab.reload()
    assert tab.texts("#edits li") == [
        "Merged 5 and 6 into 7",
        "Split 4 into 8 and 9",
        "Labelled 8 multi-unit",
    ]
    assert tab.texts("#browser td:nth-child(2)")[2:] == ["now 7", "now 7"]
    (tmp_path / "Downloads").mkdir()
    assert tab.download("[data-act=save]", tmp_path / "Downloads").stat().st_size < 5000
    monkeypatch.setenv("HOME", str(tmp_path))
    program, *arguments = shlex.split(tab.text("#command code"))
    assert (program, CliRunner().invoke(app, arguments).exit_code) == ("eigenspike", 0)
    tab.js("localStorage.clear()")

    curated = eigenspike.load(f"{place}-curated")
    assert curated.units["unit"].tolist() == [3, 7, 8, 9]
    assert curated.units["label"].tolist() == ["good", "good", "multi-unit", "good"]
    assert score_labels(truth, curated.spikes.units).accuracy > 0.99


def test_drawing_figures_and_outlining_spikes_take_turns(tab, cut_sort, tmp_path):
    page = tmp_path / "report.html"
    page.write_text(sort_page.render(cut_sort, source="cut"), encoding="utf-8")
    tab.open(page.as_uri() + "#curate")
    tab.plot("#curate-scores")
    [(x, y)] = tab.centres("#curate-scores .nsewdrag")
    grips = f"document.elementFromPoint({x}, {y}).matches('.nsewdrag')"
    change = "document.querySelector('#plane').onchange()"
    assert tab.js(f"[{grips}, ({change}, {grips})]") == [True, False]

    other_unit = "document.querySelector('tr[data-view]:not(.chosen)').click()"
    tab.js(f"addEventListener('mouseup', () => {other_unit}, {{capture: true, once: true}})")
    draw_round(tab, "#curate-amplitudes", 0, 0.5)


def test_a_pair_is_drawn_from_its_own_spikes(tab, cut_sort, tmp_path):
    page = tmp_path / "report.html"
    page.write_text(sort_page.render(cut_sort, source="cut"), encoding="utf-8")
    tab.open(page.as_uri() + "#unit-1")
    tab.press("n")
    assert (tab.text("#view .badge"), tab.texts("#edits li")) == ("noise", ["Labelled 1 noise"])
    tab.press("z")
    tab.press("c")
    tab.js("Object.assign(document.querySelector('#second'), {value: 2}).onchange()")
    counts = tab.js(f"{tab.plot('#curate-correlograms')}.data.map(trace => trace.y)")
    assert counts == correlograms(cut_sort, np.array([(1, 1), (1, 2), (2, 2)]), 25)[1].tolist()
    drawn = tab.js(f"{tab.plot('#curate-amplitudes')}.data[1].y")
    own = cut_sort.spikes.amplitudes[cut_sort.spikes.units == 2]
    assert drawn == pytest.approx(own * np.abs(cut_sort.shapes.means[2]).max(), rel=1e-3)
    assert "wo neurons" in tab.text("#judgement b")
