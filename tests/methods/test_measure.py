import numpy as np
import pytest
from skimage.measure import regionprops_table

import napari_gestalt as gestalt
from napari_gestalt.files.tables import write_csv


def test_measures_agree_with_scikit_image():
    random, spacing = np.random.default_rng(0), (2, 0.5, 0.25)
    labels, image = random.choice([0, 3, 9, 5000], (5, 6, 7)), random.random((5, 6, 7))
    table = gestalt.measure(labels, image, spacing=spacing)
    names = {"volume": "area", "centroid_z": "centroid-0", "mean": "intensity_mean"}
    known = regionprops_table(
        labels, image, ["area", "centroid", "intensity_mean"], spacing=spacing
    )
    for ours, theirs in names.items():
        np.testing.assert_allclose(table[ours], known[theirs])


def test_csv_keeps_text_and_is_whole(tmp_path):
    path = tmp_path / "a.csv"
    write_csv(path, {"=a": np.array(["=1+1", "x"]), "b": np.array([-1.5, np.nan])})
    with pytest.raises(ValueError, match="shorter"):
        write_csv(path, {"a": np.arange(3), "b": np.arange(2)})
    assert path.read_text("utf-8-sig").split() == ["'=a,b", "'=1+1,-1.5", "x,"]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["superpixels", "dbscan", "normalized_cut"])
def test_no_label_spans_planes(name):
    stack = np.stack([np.pad(np.full((12, 12), 9.0), 14)] * 5)
    labels = getattr(gestalt, name)(stack, per_plane=True)
    found = np.concatenate([np.unique(plane[plane > 0]) for plane in labels])
    assert len(found) >= 5
    np.testing.assert_array_equal(found, np.arange(len(found)) + 1)


def test_frames_get_their_times():
    table = gestalt.measure(np.ones((3, 2, 2), int), axes="TYX", time_step=1.5, time_unit="min")
    assert list(table)[:3] == ["frame", "time (min)", "label"]
    assert table["time (min)"].tolist() == [0, 1.5, 3]


def test_whole_floats_are_labels():
    table = gestalt.measure(np.array([[0, 7, 7, 70_000]], np.float32))
    assert (table["label"].tolist(), table["pixels"].tolist()) == ([7, 70_000], [2, 1])


@pytest.mark.parametrize("value", [0.5, np.nan, np.inf, 1e30])
def test_other_floats_are_not(value):
    with pytest.raises(ValueError, match="whole numbers"):
        gestalt.measure([[1.0, value]])


def test_a_frame_past_the_limit_is_refused_unread():
    with pytest.raises(ValueError, match="over the limit"):
        gestalt.measure(np.broadcast_to(np.uint8(1), (2**15, 2**15 + 1)))
