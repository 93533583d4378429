import numpy as np
import pytest

from napari_gestalt import outline
from napari_gestalt.learning import hub

BOXES = [(18, 13, 43, 38), (53, 88, 78, 113)]


def scene():
    y, x = np.indices((80, 120))
    truth = (np.hypot(y - 30, x - 25) < 11) + 2 * (np.hypot(y - 65, x - 100) < 11)
    return np.random.default_rng(0).poisson(200 + 600 * (truth > 0)).astype(np.uint16), truth


def assert_matches(labels, truth):
    assert labels.shape == truth.shape
    assert labels.dtype == np.int32
    for label in (1, 2):
        found, true = labels == label, truth == label
        assert (found & true).sum() / (found | true).sum() > 0.8


def test_the_default_is_sam_with_one_look_for_both_boxes(monkeypatch):
    from napari_gestalt.learning import boxes

    looks, real = [], boxes.Embedding
    monkeypatch.setattr(boxes, "Embedding", lambda *given: looks.append(1) or real(*given))
    image, truth = scene()
    wide = [(0, 0), (0, 100)]  # So that the picture is padded.
    assert_matches(outline(np.pad(image, wide, constant_values=200), BOXES), np.pad(truth, wide))
    assert len(looks) == 1


@pytest.mark.parametrize(
    ("change", "axes"),
    [
        (lambda image: image, None),
        (lambda image: -1e-6 * image, None),
        (lambda image: image > 500, None),
        (lambda image: np.stack([0 * image, image, image, image, image]), "CYX"),
        (lambda image: np.dstack([image // 4, image // 8, 0 * image]).astype(np.uint8), None),
        (lambda image: np.where(np.eye(80, 120, -10), np.nan, image), None),
    ],
)
def test_the_cut_takes_any_channels_and_dtype(change, axes):
    image, truth = scene()
    assert_matches(outline(change(image), BOXES, method="cut", axes=axes), truth)


def test_a_box_stays_in_its_plane_and_frame_whatever_the_order_of_axes():
    image, truth = scene()
    movie, expected = np.zeros((2, 120, 3, 80)), np.zeros((2, 120, 3, 80), int)
    movie[1, :, 2], expected[1, :, 2] = image.T, truth.T
    boxes = [(1, left, 2, top, 2, right, 3, bottom) for top, left, bottom, right in BOXES]
    assert_matches(outline(movie, boxes, method="cut", axes="TXZY", spacing=(1, 5, 1.5)), expected)


def test_boxes_at_the_limits():
    image, truth = scene()
    assert not outline(image, []).any()
    assert not outline(0 * image, BOXES, method="cut").any()
    assert not outline(np.nan * image, BOXES, method="cut").any()
    assert outline(image, (5, 5, 6, 6), method="cut").sum() <= 1
    whole = outline(image[15:45, 10:40], (-5, -5.2, 99, 99), method="cut")
    assert (whole == truth[15:45, 10:40]).mean() > 0.95


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([(1, 2, 3, 4)], "6 numbers: the start on Z, Y, X"),
        ([(0, 1, 1, 1, 5, 5), (1, 2)], "6 numbers"),
        ([(0, 1, 1, 1, 5, 5), (0, 9, 9, 1, 5, 5)], "Box 2, .* holds no pixel"),
        ([(0, 1, 1, 1, np.nan, 5)], "holds no pixel"),
        ([(0, 1, 30, 1, 5, 40)], "outside the image"),
        ([(0, 1, 1, 2, 5, 5)], "several planes"),
    ],
)
def test_a_bad_box_is_named(boxes, message):
    with pytest.raises(ValueError, match=message):
        outline(np.zeros((3, 20, 20)), boxes, axes="ZYX")


def test_without_the_extra_the_default_is_the_cut(monkeypatch):
    monkeypatch.setattr(hub, "find_spec", lambda _: None)
    image, truth = scene()
    assert_matches(outline(image, BOXES), truth)
    with pytest.raises(ImportError, match="learn extra"):
        outline(image, BOXES, method="sam")


def test_a_failed_download_warns_and_cuts(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("no route")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    image, truth = scene()
    with pytest.warns(UserWarning, match="Could not download SAM.*no route"):
        assert_matches(outline(image, BOXES), truth)


def test_a_folder_without_sam_is_refused(tmp_path):
    image, _ = scene()
    with pytest.raises(OSError, match=r"no config\.json or model\.safetensors in"):
        outline(image, BOXES, weights=tmp_path)
    for name in hub.SAM.files:
        (tmp_path / name).write_text("{}")
    with pytest.raises(OSError, match="damaged"):
        outline(image, BOXES, weights=str(tmp_path))
