from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.io import loadmat

import eigenspike
from eigenspike.bursts.analysis import analyze
from eigenspike.bursts.tables import burst_table, well_table
from eigenspike.data import Activity, InputError
from eigenspike.io.exporters.burst_content import DescribedAnalysis
from eigenspike.io.exporters.matlab import write_matlab
from eigenspike.io.exporters.nwb import write_nwb
from eigenspike.io.exporters.nwb_metadata import gather
from eigenspike.io.exporters.phy import write_phy
from eigenspike.io.read import read
from eigenspike.report.text.unit_reasons import unit_table
from eigenspike.simulate import simulate_waveforms
from eigenspike.simulate.network import Culture, simulate_plate
from eigenspike.sorting.result import Channels, Features, Shapes, Sorting, Spikes, TemporalBasis

RATE_HZ = 10_000.0
OBSERVED_S = [[160, 170], [200, 210]]
SUBJECT = {"subject_id": "m1", "species": "Mus musculus", "age": "P90D"}
METADATA = gather({"Subject": SUBJECT}, "2024-05-06T09:30+02:00")


def planted(units=3, channels=4):
    """Unit k peaks on channel k; the last of its spikes is unassigned; there is a 30 s gap."""
    rng = np.random.default_rng(0)
    samples = 100 + 600 * np.arange(300)
    labels = np.r_[np.arange(299) % max(units, 1) if units else [-1] * 299, -1].astype(np.int32)
    around = (np.arange(channels)[:, None] + np.arange(channels)) % channels
    shape = -np.exp(-((np.arange(24) - 8.0) ** 2) / 4)
    means = np.tile(100 * shape / np.arange(1, channels + 1)[:, None], (units, 1, 1))
    sites = np.where(np.arange(300) == 0, channels - 1, labels % channels).astype(np.int32)
    scores = rng.normal(size=(300, channels, 4)) + 20 * (np.arange(channels) == 0)[:, None]
    return Sorting(
        Spikes(
            labels,
            sites,
            scores.astype(np.float16),
            np.ones(300, np.float32),
            samples,
            samples / RATE_HZ + np.where(samples < 100_000, 160, 190),
        ),
        Features.shared(around, TemporalBasis(shape, np.eye(24)[:4], np.ones(4) / 4)),
        Shapes(around[:units], means, means[:, None], 8),
        Channels(
            tuple(map(str, range(channels))),
            ("A1", "A1", "B2", "C3")[:channels],
            np.full(channels, 5.0),
            "µV",
            {"an electrode": "flat"},
            np.array([[0.0, 0], [0, 20], [0, 0], [0, 0]])[:channels],
            groups_are_wells=True,
        ),
        RATE_HZ,
        np.array(OBSERVED_S, float),
    )


@pytest.fixture(scope="module")
def analysis():
    return analyze(simulate_plate([Culture(bursts=12), Culture(bursts=0)], seed=0))


def tabled(found):
    if isinstance(found, Sorting):
        return found, unit_table(found)
    return DescribedAnalysis(found, well_table(found), "A method."), burst_table(found)


def load_phy(folder):
    from phylib.io.model import load_model

    return load_model(folder / "params.py")


def test_phylib_shows_templates_features_and_raw_spikes(tmp_path):
    sorting = planted()
    raw = np.zeros((200_000, 5), np.int16)
    raw[sorting.spikes.samples, 1] = -77
    raw.tofile(path := tmp_path / "it's é.bin")
    write_phy(
        *tabled(sorting), tmp_path / "phy", read(path, rate_hz=RATE_HZ, channels=5).select(range(4))
    )
    model = load_phy(tmp_path / "phy")
    np.testing.assert_array_equal(model.spike_samples, sorting.spikes.samples[:-1])
    np.testing.assert_array_equal(model.spike_clusters, sorting.spikes.units[:-1])
    assert [model.get_template(unit).best_channel for unit in range(3)] == [0, 1, 2]
    peak = model.sparse_templates.data[1, :, 1].argmin()
    assert model.get_waveforms([4], [1])[0, peak, 0] == -77
    # The first spike was scored around channel 3, unlike the rest of its unit.
    features = model.get_features(np.array([0, 4]), np.arange(4))
    np.testing.assert_array_equal(features[0, 3], sorting.spikes.scores[0, 0, :3])
    np.testing.assert_array_equal(features[1, 1], sorting.spikes.scores[4, 0, :3])
    assert len(np.unique(model.channel_positions, axis=0)) == 4
    model.close()


def test_the_templates_of_a_large_array_are_stored_on_their_own_channels(tmp_path, monkeypatch):
    write_phy(*tabled(planted()), tmp_path / "dense")
    monkeypatch.setattr("eigenspike.io.exporters.phy.MOST_DENSE_VALUES", 0)
    write_phy(*tabled(planted()), tmp_path / "sparse")
    dense, sparse = load_phy(tmp_path / "dense"), load_phy(tmp_path / "sparse")
    assert sparse.sparse_templates.cols is not None
    np.testing.assert_allclose(*(m.get_template(2).template[:, 0] for m in (sparse, dense)))
    assert sparse.get_template(2).best_channel == 2
    flat = dense.sparse_templates.data.reshape(3, -1)
    flat = flat / np.linalg.norm(flat, axis=1, keepdims=True)
    np.testing.assert_allclose(sparse.similar_templates, flat @ flat.T, atol=1e-6)


@pytest.mark.parametrize("channels", [1, 4])
def test_one_unit_without_raw_data_keeps_its_shape(tmp_path, channels):
    write_phy(*tabled(planted(1, channels)), tmp_path)
    model = load_phy(tmp_path)
    assert (model.dat_path, model.cluster_ids.tolist()) == ([], [0])
    assert model.sparse_templates.data.shape == (2, 32, channels)
    assert model.get_features(np.arange(5), np.arange(channels)).shape == (5, channels, 3)
    model.close()


@pytest.mark.parametrize("channels", [1, 4])
def test_phylib_shows_cut_spikes_that_average_to_their_templates(tmp_path, channels):
    cut = simulate_waveforms((700, 200), channels=channels)[0]
    random = np.random.default_rng(0)
    source = replace(
        cut,
        values=np.tile(cut.values, (2, 1, 1)),
        groups=np.repeat([0, 1], 900),
        group_names=("a", "b"),
        rate_hz=RATE_HZ,
        times_s=random.uniform(0, 60, 1_800),
        microvolts_per_step=np.repeat([[1.0], [-3.0]], channels, axis=1),
    )
    sorting = eigenspike.sort(source).sorting
    write_phy(*tabled(sorting), tmp_path, source)
    model = load_phy(tmp_path)
    shown = model.spike_waveforms.spike_ids
    assert np.bincount(model.spike_clusters[shown]).max() == 500
    for unit, template in enumerate(np.load(tmp_path / "templates.npy")):
        mean = model.get_waveforms(shown[model.spike_clusters[shown] == unit]).mean(axis=0)
        np.testing.assert_allclose(mean, template, atol=0.15 * np.abs(template).max())


def test_curation_in_phy_is_read_back_with_true_times_and_wells(tmp_path):
    sorting = planted()
    write_phy(*tabled(sorting), tmp_path)
    model = load_phy(tmp_path)
    clusters = np.where(model.spike_clusters < 2, 3, np.where(np.arange(299) < 150, 4, 5))
    model.save_spike_clusters(clusters.astype(np.int32))
    model.save_metadata("group", {3: "good", 4: "mua", 5: "noise"})
    model.close()
    trains = read(tmp_path)
    assert (trains.names[:2], trains.wells) == (("3", "4"), ("A1", "B2", "C3"))
    np.testing.assert_array_equal(trains.times_s, sorting.spikes.times_s[:-1][clusters < 5])
    assert np.bincount(trains.sources).tolist() == [200, 50]
    assert trains.observed_s.tolist() == OBSERVED_S


@pytest.mark.parametrize("units", [0, 3])
def test_nwb_units_pass_the_validator_and_come_back(tmp_path, units):
    import pynwb

    sorting = replace(planted(units), manual_labels=("good", "good", "noise")[:units])
    write_nwb(*tabled(sorting), path := tmp_path / "a.nwb", METADATA)
    assert pynwb.validate(path=path) == []
    if units:
        trains = read(path)
        assert trains.names[:2] == ("0", "1")
        expected = sorting.spikes.times_s[sorting.spikes.units == 1]
        np.testing.assert_array_equal(trains.times_s[trains.sources == 1], expected)
        assert (trains.observed_s.tolist(), trains.wells) == (OBSERVED_S, ("A1", "A1"))
        with pynwb.NWBHDF5IO(path) as reader:
            assert reader.read().units["waveform_mean"][0].min() == pytest.approx(-100e-6)


def test_nwb_burst_intervals_pass_the_validator(tmp_path, analysis):
    import pynwb

    write_nwb(*tabled(analysis), path := tmp_path / "a.nwb", METADATA)
    assert pynwb.validate(path=path) == []
    with pynwb.NWBHDF5IO(path) as reader:
        file = reader.read()
        bursts, wells = file.intervals["network_bursts"], file.processing["ecephys"]["wells"]
        assert len(bursts) > 5
        np.testing.assert_array_equal(bursts["stop_time"][:], analysis.wells[0].bursts.ends_s)
        assert list(wells["verdict"][:]) == [well.verdict for well in analysis.wells]
    cut = analyze(Activity(np.random.default_rng(0).poisson(3, (4, 12, 3)).astype(float)))
    write_nwb(*tabled(cut), path, METADATA)
    assert pynwb.validate(path=path) == []


def test_matlab_files_hold_results_and_tables(tmp_path, analysis):
    sorting = planted()
    write_matlab(*tabled(sorting), path := tmp_path / "a.mat")
    saved = loadmat(path, simplify_cells=True)
    np.testing.assert_array_equal(saved["spikes"]["units"], sorting.spikes.units)
    assert saved["unit_table"]["num_spikes"].tolist() == [100, 100, 99]
    assert saved["unit_table"]["well"].tolist() == ["A1", "A1", "B2"]
    assert np.bincount(read(path, var="trains_s").sources).tolist() == [100, 100, 99]
    write_matlab(*tabled(analysis), path)
    saved, well = loadmat(path, simplify_cells=True), analysis.wells[0]
    assert saved["wells"][0]["verdict"] == well.verdict
    np.testing.assert_allclose(
        saved["wells"][0]["trajectories"]["scores"], well.trajectories.scores
    )
    np.testing.assert_array_equal(saved["burst_table"]["start_s"], well.bursts.starts_s)


def test_spikeinterface_gets_no_unassigned_spike():
    from eigenspike.io.exporters.spikeinterface import to_spikeinterface

    sorting = planted()
    converted = to_spikeinterface(*tabled(sorting))
    expected = sorting.spikes.samples[sorting.spikes.units == 0]
    np.testing.assert_array_equal(converted.get_unit_spike_train(0), expected)
    trains = read(converted)
    assert (len(trains.times_s), trains.wells) == (299, ("A1", "A1", "B2"))
    assert to_spikeinterface(*tabled(planted(0))).get_num_units() == 0


def test_waveforms_without_times_go_only_to_matlab(tmp_path):
    timed = planted()
    spikes = replace(timed.spikes, samples=None, times_s=None)
    sorting = replace(timed, spikes=spikes, rate_hz=None, observed_s=None)
    for write in (write_phy, partial(write_nwb, metadata=METADATA)):
        with pytest.raises(InputError, match="needs spike times"):
            write(*tabled(sorting), tmp_path / "out")
    write_matlab(*tabled(sorting), tmp_path / "a.mat")
    assert loadmat(tmp_path / "a.mat")["trains_s"].size == 0
    assert not (tmp_path / "out").exists()
