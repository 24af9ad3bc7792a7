import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_rootseg import RootsegError
from napari_rootseg.engine import devices
from napari_rootseg.engine.architecture import Architecture
from napari_rootseg.engine.building import new_network
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.lean import LeanUNet
from napari_rootseg.engine.model import Description, Model, load_model
from napari_rootseg.engine.tiling import cheapest_core, tiles_of

SMALL = Architecture(2, upscale=2, widths=(4, 4), encoder_depths=(1, 1), decoder_depths=(1,))
BUNDLED_LAYOUT = Architecture(1, widths=(4, 4, 4))
shapes = st.tuples(st.integers(1, 30), st.integers(1, 70), st.integers(1, 70))


def untrained(architecture):
    """Random weights, with BatchNorm statistics that make folding them matter."""
    network = new_network(architecture, 0)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm3d):
            module.running_mean.normal_(0, 0.1)
            module.running_var.uniform_(0.1, 0.3)
            module.bias.data.uniform_(0.2, 0.5)
    description = Description(job="test", network=architecture, voxel_size=(1, 1, 1), voxel_unit="um", normalisation="")
    return network.eval(), Model(description, network.weights())


def noise(shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def as_trained(network, image):
    return network(torch.from_numpy(image)[None, None])[0].detach().numpy()


def unchanged(logits):
    return logits.float()


@settings(max_examples=25)
@given(shape=shapes, tile=st.tuples(st.integers(5, 40), st.integers(12, 80), st.integers(12, 80)))
def test_tiled_equals_whole(shape, tile):
    network, model = untrained(SMALL)
    tiled = Engine(model, "cpu", tile).predict(noise(shape), unchanged)
    np.testing.assert_allclose(tiled, as_trained(network, noise(shape)), atol=1e-4)


@settings(max_examples=12)
@given(shape=shapes, tile=st.tuples(st.integers(5, 40), st.integers(12, 80), st.integers(12, 80)))
def test_the_sparse_output_is_the_dense_one_above_its_floor_whatever_the_tiles(shape, tile):
    network, model = untrained(replace(SMALL, out_channels=1, line_channels=3))
    dense = as_trained(network, noise(shape))[0]
    with torch.no_grad():
        cells = network.cells(torch.from_numpy(noise(shape))[None, None])
        lines = cells.line_logits()[0].numpy()
        floor, line_floor = float(np.median(dense)), float(np.median(lines))
        found = Engine(model, "cpu", tile).predict_sparse(noise(shape), floor, line_floor)
        descriptions = cells.descriptions(torch.from_numpy(np.pad(found.cells, ((0, 0), (1, 0)))).long()).numpy()
    for indices, values, whole, lowest in (
        (found.voxels, found.logits, dense, floor),
        (found.cells, found.line_logits, lines, line_floor),
    ):
        np.testing.assert_allclose(values, whole[*indices.T], atol=1e-4)
        assert (
            np.sum(whole > lowest + 1e-4)
            <= len(np.unique(indices, axis=0))
            == len(values)
            <= np.sum(whole > lowest - 1e-4)
        )
    np.testing.assert_allclose(found.descriptions.reshape(-1, 3), descriptions, atol=1e-4)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_the_halo_of_the_bundled_layout_is_enough_and_no_more(axis, monkeypatch):
    """A NaN spreads to exactly the outputs that depend on it, however faintly."""
    model, step = untrained(BUNDLED_LAYOUT)[1], BUNDLED_LAYOUT.alignment[axis]
    whole, tiled = Engine(model, "cpu"), Engine(model, "cpu", (1, 1, 1))

    def reach_is_the_same(position):
        image = np.zeros([16 * step if index == axis else 2 for index in range(3)], np.float32)
        image.swapaxes(0, axis)[position] = np.nan
        return np.array_equal(*(np.isnan(engine.predict(image, unchanged)) for engine in (whole, tiled)))

    positions = range(7 * step, 8 * step)
    assert all(map(reach_is_the_same, positions))
    monkeypatch.setattr(Architecture, "halo", np.subtract(BUNDLED_LAYOUT.halo, BUNDLED_LAYOUT.alignment))
    assert not all(map(reach_is_the_same, positions))


@given(shape=st.tuples(*[st.integers(1, 150)] * 3), most=st.integers(60_000, 4_000_000))
def test_tiles_cover_the_volume_once_and_fit(shape, most):
    covered = np.zeros(shape, int)
    for tile in tiles_of(tuple(slice(0, size) for size in shape), cheapest_core(shape, SMALL, most), shape, SMALL):
        covered[tile.core] += 1
        assert tile.size <= most
    assert (covered == 1).all()


def record_passes(monkeypatch, most_voxels=np.inf, error=None):
    sizes, features = [], LeanUNet.features

    def limited(self, image):
        if image.numel() > most_voxels:
            raise error
        sizes.append(image.numel())
        return features(self, image)

    monkeypatch.setattr(LeanUNet, "features", limited)
    return sizes


def test_tile_size_follows_free_memory(monkeypatch):
    engine, image = Engine(untrained(SMALL)[1], "cpu"), noise((40, 120, 120))
    sizes = record_passes(monkeypatch)
    engine.predict(image, unchanged)
    assert sizes == [image.size]
    monkeypatch.setattr(devices, "free_bytes", lambda: 10_000_000)
    engine.predict(image, unchanged)
    assert max(sizes[1:]) < image.size / 2


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA"),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        MemoryError(),
    ],
    ids=repr,
)
def test_running_out_of_memory_shrinks_the_tile_and_goes_on(monkeypatch, error):
    (network, model), image = untrained(SMALL), noise((37, 101, 90))
    whole, engine, seen = as_trained(network, image), Engine(model, "cpu"), []
    sizes = record_passes(monkeypatch, 120_000, error)
    np.testing.assert_allclose(engine.predict(image, unchanged, seen.append), whole, atol=1e-4)
    assert len(sizes) > 2
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_no_memory_at_all_is_explained_and_other_errors_pass(monkeypatch):
    engine = Engine(untrained(SMALL)[1], "cpu")
    record_passes(monkeypatch, 0, MemoryError())
    with pytest.raises(RootsegError, match="smallest tile"):
        engine.predict(noise((9, 20, 20)), unchanged)
    record_passes(monkeypatch, 0, RuntimeError("something else"))
    with pytest.raises(RuntimeError, match="something else"):
        engine.predict(noise((9, 20, 20)), unchanged)


def test_progress_can_stop_a_single_pass_and_the_engine_stays_usable():
    (network, model), image = untrained(SMALL), noise((9, 20, 20))
    engine = Engine(model, "cpu")

    def stop(done):
        raise InterruptedError(done)

    with pytest.raises(InterruptedError) as stopped:
        engine.predict(image, unchanged, stop)
    assert 0 < stopped.value.args[0] < 0.5
    np.testing.assert_allclose(engine.predict(image, unchanged), as_trained(network, image), atol=1e-4)


def test_a_gpu_that_fails_is_passed_over_unless_it_was_asked_for(monkeypatch):
    # The meta device accepts every operation but can return no values.
    monkeypatch.setattr(devices, "available_gpus", lambda: ["meta"])
    assert Engine(untrained(SMALL)[1]).device.is_cpu
    for name in ("meta", "gpu", "cuda:99"):
        with pytest.raises(RootsegError, match=f"{name}.*Choose auto or cpu"):
            Engine(untrained(SMALL)[1], name)


@pytest.mark.skipif(not devices.available_gpus(), reason="no GPU")
@pytest.mark.parametrize("tile", [None, (8, 24, 24)])
def test_the_gpu_matches_the_cpu(tile):
    (network, model), image = untrained(SMALL), noise((21, 67, 59))
    engine = Engine(model, tile=tile)
    assert not engine.device.is_cpu
    np.testing.assert_allclose(engine.predict(image, unchanged), as_trained(network, image), atol=0.05, rtol=0.02)


@pytest.mark.parametrize(
    ("file", "edit", "cause"),
    [
        ("model.json", lambda text: text[:20], "not a readable model"),
        ("model.json", lambda text: b"[]", "not a readable model"),
        ("model.json", lambda text: json.dumps(json.loads(text) | {"format_version": 4}).encode(), "newer release"),
        ("model.json", lambda text: text.replace(b'"test"', b'"roots"'), "finds roots"),
        ("model.json", lambda text: text.replace(b'"upscale": 2', b'"upscale": 1'), "don't fit"),
        ("weights.safetensors", lambda data: data[:-9], "not a readable model"),
    ],
)
def test_a_broken_model_is_explained(tmp_path, file, edit, cause):
    untrained(SMALL)[1].save(tmp_path)
    Engine(load_model("test", tmp_path), "cpu")
    (tmp_path / file).write_bytes(edit((tmp_path / file).read_bytes()))
    with pytest.raises(RootsegError, match=cause):
        Engine(load_model("test", tmp_path), "cpu")
