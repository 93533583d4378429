"""What is not specimen is found, and nothing else is."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import napari_gestalt as gestalt
from benchmarks.disturbances import DISTURBANCES
from napari_gestalt.algorithms.pixels.channels import candidates
from napari_gestalt.metrics import object_f1
from napari_gestalt.pipeline.stack import Stack
from napari_gestalt.tiles.tiled_stack import segment_in_tiles

RANDOM = np.random.default_rng(0)
Y, X = np.mgrid[:288, :288]
DISCS = np.hypot(Y % 36 - 18, X % 36 - 18) < 9
LIGHT = ndimage.gaussian_filter(DISCS * 1.0, 1.2)
NOISE = RANDOM.normal(size=LIGHT.shape)
GREY = (30 + 60 * LIGHT + 2 * NOISE).astype(np.uint8)
STROMA = 60 * ndimage.gaussian_filter(RANDOM.normal(size=LIGHT.shape), 1.5) + 2 * NOISE
STAINED = ([200, 130, 175] - LIGHT[..., None] * [120, 80, 50] + STROMA[..., None]).astype(np.uint8)


def frame_of(image, axes=None):
    return Stack(image, axes, None, None).frame(0)


def disturbed(name, image=GREY):
    return DISTURBANCES[name](np.random.default_rng(1), image)


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_disturbed_field_has_the_objects_of_the_clean_one(name):
    for image, kind in ((GREY, "bright_objects"), (STAINED, "dark_objects")):
        if made := disturbed(name, image):
            truth = made[1](ndimage.label(DISCS)[0])
            assert object_f1(gestalt.dbscan(made[0], look_for=kind), truth) > 0.85


@pytest.mark.parametrize("name", ["wide white margin", "missing middle tile", "hot columns"])
def test_the_scale_and_the_noise_are_the_specimens(name):
    clean, frame = frame_of(GREY), frame_of(disturbed(name)[0])
    assert frame.noise == pytest.approx(clean.noise, rel=0.1)
    assert frame.values[0][frame.specimen].max() == pytest.approx(clean.values.max(), rel=0.1)


def test_other_methods_label_what_is_not_specimen():
    image = np.pad(GREY, 20)
    assert gestalt.superpixels(image).all()
    assert gestalt.dbscan(image, look_for="regions").all()


BIG = np.hypot(Y - 144, X - 144) < 125
CLEAN = {
    "clipped background": np.maximum(GREY, 45) - 45,
    "saturated objects": np.minimum(GREY, 70),
    "masked objects": GREY * DISCS,
    "binary mask": BIG,
    "drawn square": np.pad(np.full((200, 200), 9), 40),
    "drawn lines": (X % 100 == 50) * 255,
    "one large object": 10 * ndimage.gaussian_filter(BIG * 1.0, 1) + NOISE / 5,
    "noisy quadrants": 10 * (Y // 144 * 2 + X // 144) + NOISE / 5,
    "small lumen": np.where((np.hypot(Y - 99, X - 99) < 20)[..., None], np.uint8(245), STAINED),
}


@pytest.mark.parametrize("name", CLEAN)
def test_all_of_a_clean_image_is_specimen(name):
    assert frame_of(CLEAN[name]).specimen is None


def test_a_margin_is_found_in_every_plane_and_time_point_wherever_it_is():
    field = np.pad(GREY.astype(np.uint16) + 500, ((0, 0), (30, 0)))
    planes = np.stack([field, field[:, ::-1], field])
    assert np.array_equal(frame_of(planes, "ZYX").specimen, planes > 0)
    assert np.array_equal(
        [each.specimen[0] for each in Stack(planes, "TYX", None, None)], planes > 0
    )


def test_a_column_that_is_hot_for_half_its_length_is_a_mark():
    image = GREY.copy()
    image[140:, 90] = 255
    assert np.flatnonzero(frame_of(image).marks.any(axis=(0, 1))).tolist() == [90]


@pytest.mark.parametrize("name", ["rotation, nearest", "white scale bar"])
def test_tiles_agree_with_the_whole(name, tmp_path):
    image, options = disturbed(name, np.tile(GREY, (2, 2)))[0], {"look_for": "bright_objects"}
    tiled = segment_in_tiles("dbscan", image, options, tmp_path, window=200_000)
    assert np.array_equal(tiled.compute(), gestalt.dbscan(image, **options))


def test_only_colours_with_light_of_their_own_are_offered():
    file = io.BytesIO()
    Image.fromarray(np.dstack([0 * GREY, GREY // 3, 2 * GREY])).save(file, "JPEG", quality=80)
    assert candidates(frame_of(np.array(Image.open(file))), dark=False) == [(2,)]
    other = np.roll(GREY, 18, axis=0)
    two = np.dstack([other // 2, 0 * GREY, 2 * GREY])
    assert candidates(frame_of(two), dark=False) == [(0,), (2,)]
    faint = np.stack([other * 1.0, GREY * 50.0])
    assert candidates(frame_of(faint, "CYX"), dark=False) == [(0,), (1,)]


def test_the_gaps_of_a_mosaic_are_not_specimen():
    image = np.tile(np.pad(GREY.astype(np.uint16) + 500, (0, 7)), (2, 2))[:-7, :-7]
    assert np.array_equal(frame_of(image).specimen[0], image > 0)
