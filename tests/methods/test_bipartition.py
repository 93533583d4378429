import numpy as np
import pytest
from scipy import ndimage

from napari_gestalt.methods.bipartition import bipartition
from napari_gestalt.pipeline.report import Report

EITHER_WAY = pytest.mark.parametrize("by", ["appearance", "space"])


def ball(shape, centre, radius, spacing=1):
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - centre) * spacing
    return np.linalg.norm(offsets, axis=-1) < radius


def noisy(truth, contrast=100, noise=5):
    return 500 + contrast * truth + np.random.default_rng(0).normal(0, noise, truth.shape)


def dice(labels, truth):
    return 2 * np.sum((labels == 2) & truth) / (np.sum(labels == 2) + truth.sum())


DISC = ball((120, 150), (55, 70), 35)


@EITHER_WAY
@pytest.mark.parametrize("contrast", [100, -100])
def test_the_foreground_is_away_from_the_border_whether_bright_or_dark(by, contrast):
    report = Report()
    labels = bipartition(noisy(DISC, contrast), by=by, report=report)
    assert labels.dtype == np.int32
    assert dice(labels, DISC) > 0.96
    assert 0 <= report.frames[0].ncut < 0.05


def test_appearance_finds_dim_and_bright_objects_together():
    dim, bright = ball((128, 128), (35, 35), 20), ball((128, 128), (90, 90), 20)
    assert dice(bipartition(noisy(0.4 * dim + bright, noise=2)), dim | bright) > 0.94


def test_space_cuts_at_the_neck_between_like_parts():
    mask = ball((60, 120), (30, 30), 28) | ball((60, 120), (30, 84), 28)
    labels = bipartition(noisy(np.indices(mask.shape)[1] / 120), by="space", mask=mask)
    assert {*labels[:, :52].flat} & {*labels[:, 62:].flat} == {0}


@EITHER_WAY
def test_refining_beats_coarse_superpixels(by):
    image = noisy(DISC, noise=25)
    coarse = bipartition(image, by=by, superpixel_count=150, refine=False)
    assert dice(bipartition(image, by=by, superpixel_count=150), DISC) > dice(coarse, DISC)


@pytest.mark.parametrize("noise", [0, 8])
def test_sparse_spots_on_a_large_field_are_found(noise):
    spots = np.zeros((1200, 1200), bool)
    for y, x in [(100, 900), (640, 333), (1000, 1100)]:
        spots[y : y + 4, x : x + 4] = True
    found = bipartition(noisy(spots, noise=noise)) == 2
    assert found[spots].all()
    assert found.sum() < 4 * spots.sum()


@EITHER_WAY
def test_the_border_is_the_masks(by):
    # The disc lies along the image's edge, but the mask's rim is mostly background.
    disc, mask = ball((100, 200), (10, 100), 30), ball((100, 200), (10, 100), 55)
    labels = bipartition(noisy(disc), by=by, mask=mask)
    assert np.array_equal(labels > 0, mask)
    assert dice(labels, disc) > 0.95


@EITHER_WAY
def test_channels_in_an_anisotropic_volume(by):
    truth = ball((16, 60, 60), (8, 30, 30), 18, np.array([3, 1, 1]))
    image = noisy(np.stack([truth, 0 * truth, -1 * truth]))
    assert dice(bipartition(image, by=by, axes="CZYX", spacing=(3, 1, 1)), truth) > 0.93


@EITHER_WAY
def test_colours_of_equal_lightness(by):
    image = np.where(DISC[..., None], [200, 90, 90], [60, 140, 60]).astype(np.uint8)
    assert dice(bipartition(image, by=by), DISC) > 0.99


@EITHER_WAY
@pytest.mark.parametrize(
    "image",
    [
        np.zeros((40, 50)),
        np.ones((1, 1)),
        np.tile(np.uint8([255, 0, 0]), (9, 9, 1)),
        noisy(0 * DISC),
    ],
)
def test_no_cut_is_invented(by, image):
    report = Report()
    assert (bipartition(image, by=by, report=report) == 1).all()
    assert report.frames[0].ncut is None


@EITHER_WAY
def test_gain_and_dtype_do_not_matter(by):
    image = noisy(DISC, noise=20).astype(np.uint16)
    assert np.array_equal(bipartition(image, by=by), bipartition(image * 0.25 - 7, by=by))


ROWS, COLUMNS = np.indices((256, 256))
SPOTS = np.hypot(ROWS % 50 - 25, COLUMNS % 50 - 25) < 10
LARGE = ball((256, 256), (128, 100), 50)


@pytest.mark.parametrize("width", [15, 60])
def test_saturated_debris_does_not_erase_the_foreground(width):
    image = noisy(LARGE)
    image[:width, -width:] = 65535
    assert dice(bipartition(image)[width:], LARGE[width:]) > 0.97


@pytest.mark.parametrize("truth", [SPOTS, LARGE])
@pytest.mark.parametrize("contrast", [100, -100])
@pytest.mark.parametrize(
    "light", [COLUMNS / 255, np.exp(-((np.hypot(ROWS - 140, COLUMNS - 120) / 130) ** 2))]
)
def test_lighting_may_vary_by_more_than_the_contrast(truth, contrast, light):
    assert dice(bipartition(noisy(truth, contrast) + 300 * light), truth) > 0.95


@pytest.mark.parametrize("edges", [[128], [85, 170], [60, 130, 190]])
def test_steps_are_not_taken_for_lighting(edges):
    stripes = np.digitize(COLUMNS, edges)
    is_foreground = bipartition(noisy(stripes)) == 2
    shares = ndimage.mean(is_foreground, stripes, np.unique(stripes))
    assert set(shares.round(1)) == {0, 1}


def test_nuclei_are_parted_from_both_stroma_and_lumen():
    rng = np.random.default_rng(0)
    lumen = (abs(COLUMNS - 150) < 40) & ~SPOTS
    fibres = 90 * ndimage.gaussian_filter(rng.normal(size=SPOTS.shape), 1.5)
    image = np.array([185, 120, 170]) + fibres[..., None]
    image[SPOTS], image[lumen] = (100, 60, 130), 245
    assert dice(bipartition(image.astype(np.uint8)), SPOTS) > 0.9


@EITHER_WAY
def test_the_ncut_is_that_of_the_returned_labels(by):
    fine, coarse = Report(), Report()
    image = noisy(DISC, noise=25)
    bipartition(image, by=by, superpixel_count=150, report=fine)
    bipartition(image, by=by, superpixel_count=150, refine=False, report=coarse)
    assert fine.frames[0].ncut < coarse.frames[0].ncut


def test_refining_does_not_swell_a_blurred_object_in_thick_planes():
    truth = ball((5, 120, 120), (2, 60, 60), 22, np.array([12, 1, 1]))
    image = noisy(ndimage.gaussian_filter(1.0 * truth, (0, 4, 4)), noise=2)
    assert dice(bipartition(image, by="space", spacing=(35, 1, 1)), truth) > 0.9
