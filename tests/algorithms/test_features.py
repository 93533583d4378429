import numpy as np
import pytest
from skimage.color import rgb2lab
from synthetic import blobs, frame_of, painted, patches

from napari_gestalt.algorithms.pixels.colour import rgb_to_lab
from napari_gestalt.pipeline.stack import Stack

GREY = painted(patches())
RGB = painted(patches(), channels=3)


def test_lab_matches_scikit_image():
    rgb = np.random.default_rng(0).integers(256, size=(50_000, 3), dtype=np.uint8)
    rgb[:256] = np.arange(256)[:, None]
    assert np.abs(rgb_to_lab(rgb.T).T - rgb2lab(rgb)).max() < 0.15


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(np.uint16) * 16,
        lambda image: (image.astype(np.uint16) + 33_000).astype(">u2"),
        lambda image: image.astype(np.int64) + 10**12,
        lambda image: image * 1e-60 - 3e-58,
        lambda image: image.astype(np.float32) * np.float32(2.0**-140),
        lambda image: image.astype(np.float16),
        lambda image: image.astype(np.float32) / 255,
        np.asfortranarray,
        lambda image: np.stack([image] * 3, axis=-1),
    ],
)
def test_grey_features_ignore_dtype_gain_and_offset(convert):
    assert np.array_equal(frame_of(convert(GREY)).values, frame_of(GREY).values)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image / 255,
        lambda image: image.astype(np.float32),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
    ],
)
def test_colour_features_ignore_the_format(convert):
    assert np.array_equal(frame_of(convert(RGB)).values, frame_of(RGB).values)


def test_hot_and_dead_pixels_are_repaired():
    clean = GREY.astype(np.uint16) + 30_000
    faulty = clean.copy()
    faulty[5::20, 7::20], faulty[15::20, 7::20] = 65_535, 0
    difference = np.abs(frame_of(faulty).values - frame_of(clean).values)
    assert np.percentile(difference, 99.9) < 5
    assert difference.max() < 60


@pytest.mark.parametrize(("width", "noise"), [(120, 0), (15, 0), (15, 300), (4, 300)])
def test_a_bright_patch_does_not_flatten_the_rest(width, noise):
    image = GREY.astype(np.uint16)
    image[:15, :width] = np.random.default_rng(0).normal(20_000, noise, (15, width))
    assert np.ptp(frame_of(image).values[0, 0, 20:]) > 80


@pytest.mark.parametrize("noise", [0, 3])
def test_sparse_spots_set_the_scale(noise):
    image = np.random.default_rng(0).normal(100, noise, (700, 700))
    image[40:43, 50:53] += 500
    image[300:303, 90:93] += 250
    features = frame_of(image).values[0, 0]
    assert features[41, 51] == pytest.approx(100, abs=5)
    assert features[301, 91] == pytest.approx(50, abs=5)


def test_dead_and_noisy_channels_are_left_out():
    noise = np.random.default_rng(0).poisson(20, GREY.shape)
    stack = np.stack([noise, GREY, np.zeros_like(GREY)])
    assert np.array_equal(frame_of(stack, "CYX").values, frame_of(GREY).values)


def test_distances_allow_for_the_number_of_channels():
    one, many = frame_of(GREY).values, frame_of(np.stack([GREY] * 9), "CYX").values
    assert np.allclose(np.linalg.norm(many, axis=0), np.abs(one[0]), atol=1e-3)


def test_frames_share_one_scale_even_if_most_are_blank():
    movie = np.zeros((12, 40, 40))
    movie[7], movie[8] = blobs((40, 40)), blobs((40, 40)) / 2
    frames = list(Stack(movie, "TYX", None, None))
    assert np.ptp(frames[7].values) == pytest.approx(2 * np.ptp(frames[8].values), rel=0.01)
    assert np.ptp(frames[7].values) > 90


def test_noise_is_measured():
    frame = frame_of(painted(patches(), noise=6))
    assert frame.noise == pytest.approx(frame.values[0, 0][patches() == 1].std(), rel=0.15)
