import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_gestalt import metrics
from napari_gestalt.methods.bipartition import bipartition
from napari_gestalt.methods.normalized_cut import normalized_cut
from napari_gestalt.methods.report import Report

STRATEGIES = pytest.mark.parametrize("strategy", ["recursive", "k-way"])
ROWS, COLUMNS = np.indices((120, 160))
QUARTERS = 1 + (ROWS > 50) + 2 * (COLUMNS > 90)


def picture(truth, noise=3):
    return 40.0 * truth + np.random.default_rng(0).normal(0, noise, truth.shape)


@STRATEGIES
@pytest.mark.parametrize("count", [None, 4])
@pytest.mark.parametrize("noise", [0, 3])
def test_finds_plain_regions_and_stops(strategy, count, noise):
    report = Report()
    labels = normalized_cut(picture(QUARTERS, noise), count=count, strategy=strategy, report=report)
    assert metrics.covering(labels, QUARTERS) > 0.97
    assert 0 < report.frames[0].ncut < 0.1


@pytest.mark.parametrize("split", ["zero", "median", "best"])
def test_the_spectral_solver_finds_equal_halves(split):
    halves = 1 + (COLUMNS >= 80)
    labels = normalized_cut(picture(halves), count=2, solver="spectral", split=split)
    assert metrics.covering(labels, halves) > 0.93


@STRATEGIES
@pytest.mark.parametrize("count", [1, 2, 7, 60])
def test_makes_exactly_the_count(strategy, count):
    labels = normalized_cut(picture(QUARTERS), count=count, strategy=strategy)
    assert np.array_equal(np.unique(labels), np.arange(1, count + 1))


def test_a_higher_count_only_divides_regions():
    few, many = (normalized_cut(picture(QUARTERS), count=count) for count in (5, 12))
    assert metrics.asa(many, few) == 1


def test_the_stability_test_stops_what_the_limit_would_not():
    image = picture(QUARTERS)
    assert (
        normalized_cut(image, limit=0.3).max() < normalized_cut(image, limit=0.3, stability=1).max()
    )


@STRATEGIES
def test_channels_in_a_masked_anisotropic_volume(strategy):
    z, y, x = np.indices((12, 48, 48))
    mask = y > 6
    image = picture(np.stack([z > 5, x > 20]))
    labels = normalized_cut(
        image, count=4, strategy=strategy, axes="CZYX", spacing=(3, 1, 1), mask=mask
    )
    assert np.array_equal(labels > 0, mask)
    assert metrics.covering(labels, 1 + (z > 5) + 2 * (x > 20), mask=mask) > 0.95


@STRATEGIES
def test_a_constant_image_is_one_region(strategy):
    assert (normalized_cut(np.full((30, 30), 7), count=5, strategy=strategy) == 1).all()


def test_too_many_parts_at_once_are_refused():
    with pytest.raises(ValueError, match="at most 200"):
        normalized_cut(picture(QUARTERS), count=201, strategy="k-way")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    shape=st.tuples(st.integers(1, 4), st.integers(1, 14), st.integers(1, 14)),
    share=st.sampled_from([0, 0.2, 0.7, 1]),
    count=st.sampled_from([None, 2, 150]),
    seed=st.integers(0, 99),
)
def test_any_small_image_and_mask_get_gapless_labels(shape, share, count, seed):
    values, draws = np.random.default_rng(seed).random((2, *shape))
    image, mask = values.cumsum(axis=2), draws < share
    for labels in (
        normalized_cut(image, count=count, axes="ZYX", mask=mask),
        normalized_cut(image, count=count, strategy="k-way", axes="ZYX", mask=mask),
        normalized_cut(image, count=count, solver="spectral", axes="ZYX", mask=mask),
        bipartition(image, axes="ZYX", mask=mask),
        bipartition(image, by="space", axes="ZYX", mask=mask),
    ):
        assert np.array_equal(labels > 0, mask)
        assert len(np.unique(labels[mask])) == labels.max()
