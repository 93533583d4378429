import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from napari_gestalt import metrics
from napari_gestalt.methods.bipartition import bipartition
from napari_gestalt.methods.normalized_cut import normalized_cut
from napari_gestalt.pipeline.report import Report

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
    assert normalized_cut(image, limit=9).max() < normalized_cut(image, limit=9, stability=1).max()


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 50, "superpixel_count": 20}, "use more of them"),
        ({"split": "median"}, "needs solver='spectral'"),
        ({"solver": "spectral", "strategy": "k-way"}, "need strategy='recursive'"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        normalized_cut(picture(QUARTERS), **options)


def test_a_blurred_textured_nucleus_is_cut_from_an_uncut_background():
    rng = np.random.default_rng(0)
    radii = np.linalg.norm(np.indices((48, 64, 64)).T - (24, 32, 32), axis=-1).T
    texture = 1 + 2 * ndimage.gaussian_filter(rng.normal(size=radii.shape), 1.5)
    image = ndimage.gaussian_filter(1000 * (radii < 14) * texture, 2)
    labels = normalized_cut(image + rng.normal(0, 30, radii.shape))
    assert (labels[radii > 20] == labels[0, 0, 0]).all()
    assert (labels[radii < 12] != labels[0, 0, 0]).all()


def test_bright_specks_are_not_cut_before_a_ring():
    radii = np.linalg.norm(np.indices((400, 400)).T - 200, axis=-1)
    image = 5.0 * (abs(radii - 60) < 3)
    for y, x in np.random.default_rng(1).integers(5, 120, (12, 2)):
        image[y : y + 3, 3 * x : 3 * x + 3] = 6
    for labels in (
        normalized_cut(picture(image), count=2),
        bipartition(picture(image), by="space"),
    ):
        assert metrics.dice(labels == labels[200, 200], radii < 60) > 0.9


def test_k_way_on_very_many_superpixels_is_solved_on_a_coarser_graph():
    labels = normalized_cut(picture(QUARTERS), count=4, strategy="k-way", superpixel_count=9000)
    assert metrics.covering(labels, QUARTERS) > 0.9


@pytest.mark.parametrize("options", [{}, {"count": 1}, {"count": 9}, {"limit": 2.0}])
def test_the_tree_holds_the_result_and_finer_levels(options):
    image, mask, report = picture(QUARTERS), ROWS > 8, Report(keep_details=True)
    labels = normalized_cut(image, mask=mask, report=report, **options)
    assert np.array_equal(labels, normalized_cut(image, mask=mask, **options))
    tree, steps = report.frames[0].details.tree, report.frames[0].details.steps
    level = tree.labels(steps)[0]
    assert np.array_equal(level > 0, mask)
    assert len(np.unique((1000 * level + labels)[mask])) == level.max() == labels.max()
    assert tree.leaf_count == tree.leaves.max() > 200
    assert (np.diff(tree.heights) >= 0).all()


def test_a_height_is_minus_the_limit_that_makes_its_split():
    image, report = picture(QUARTERS), Report(keep_details=True)
    normalized_cut(image, stability=1, report=report)
    heights = report.frames[0].details.tree.heights
    labels = normalized_cut(image, stability=1, limit=-heights[-8])
    assert labels.max() == 1 + np.sum(heights >= heights[-8])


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
