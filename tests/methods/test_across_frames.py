"""Classes mean the same in every frame, and are fitted on the specimen."""

import numpy as np
import pytest

import napari_gestalt as gestalt

Y, X = np.indices((120, 120))
DISCS = np.hypot(Y % 30 - 15, X % 30 - 15)


def noisy(levels):
    return 500 + 100 * levels + np.random.default_rng(0).normal(0, 3, levels.shape)


@pytest.mark.parametrize("inputs", [{"axes": "TYX"}, {"axes": "ZYX", "per_plane": True}])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("kmeans", {}),
        ("kmeans", {"count": 3}),
        ("kmeans", {"on": "superpixels"}),
        ("mean_shift", {}),
        ("nystrom", {}),
    ],
)
def test_a_frame_that_lacks_a_class_lacks_its_number(method, options, inputs):
    truth = np.array([0 * X + 1, X // 40, 2 * (X // 60), 1 + X // 60])
    labels = getattr(gestalt, method)(noisy(truth), **options, **inputs)
    assert (labels == truth + 1).mean(axis=(1, 2)).min() > 0.95


@pytest.mark.parametrize("sign", [1, -1])
def test_the_foreground_stays_when_it_is_absent_or_covers_the_rim(sign):
    truth = np.array([DISCS < 0, DISCS < 8, DISCS < 9, DISCS < 10, DISCS > 8])
    labels = gestalt.bipartition(noisy(sign * truth), axes="TYX")
    assert (labels == truth + 1).mean(axis=(1, 2)).min() > 0.93


def test_islands_whose_rims_are_mostly_object():
    truth, mask = np.hypot(Y % 30 - 15, X % 30 - 5) < 13, DISCS < 8
    labels = gestalt.bipartition(noisy(truth), mask=mask)
    assert np.mean((labels == truth + 1)[mask]) > 0.95


@pytest.mark.parametrize("method", ["kmeans", "mean_shift", "bipartition"])
def test_a_margin_is_labelled_but_makes_no_class(method):
    labels = getattr(gestalt, method)(np.pad(noisy(DISCS < 8), 30))
    assert np.mean(labels == 1 + np.pad(DISCS < 8, 30)) > 0.98
