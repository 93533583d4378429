import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from synthetic import assert_connected, assert_numbered

import napari_gestalt as gestalt
from napari_gestalt.metrics import object_f1


def balls(centres, radius, shape, spacing=1.0):
    offsets = np.moveaxis(np.indices(shape), 0, -1)[..., None, :] * spacing - np.array(centres)
    distances = np.linalg.norm(offsets, axis=-1)
    return np.where(distances.min(axis=-1) < radius, distances.argmin(axis=-1) + 1, 0)


def imaged(truth, levels=1.0, noise=0.02, seed=0):
    values = np.r_[0.0, np.broadcast_to(levels, truth.max())][truth]
    return ndimage.gaussian_filter(values, 1) + np.random.default_rng(seed).normal(
        0, noise, truth.shape
    )


def found(image, **options):
    report = gestalt.Report()
    return gestalt.dbscan(image, report=report, **options), report.frames[0]


# Twelve lone nuclei, and a pair and a row of three that touch.
LONE = [(y, x) for y in (25, 70, 115) for x in (25, 75, 125, 175)]
TRUTH = balls([*LONE, (165, 40), (165, 61), (160, 110), (160, 131), (172, 148)], 12, (200, 200))
NUCLEI = imaged(TRUTH)


def test_defaults_part_touching_nuclei_and_report_what_they_chose():
    labels, findings = found((NUCLEI * 900 + 500).astype(np.uint16), spacing=(0.5, 0.5))
    assert_numbered(labels)
    assert_connected(labels)
    assert object_f1(labels, TRUTH) == 1
    assert gestalt.metrics.dice(labels, TRUTH) > 0.93
    assert findings.look_for == "bright_objects"
    assert findings.size == pytest.approx(12, rel=0.25)


@pytest.mark.parametrize("image", [NUCLEI, data.chelsea()])
def test_the_reported_size_gives_the_same_labels_in_any_unit(image):
    labels, findings = found(image, spacing=(0.3, 0.3))
    assert np.array_equal(
        gestalt.dbscan(image, size=findings.size * 1e-6, spacing=(3e-7, 3e-7)), labels
    )


def with_patch(image, value):
    image = image.copy()
    image[-14:, -14:] = value
    return image


RAMP = np.linspace(0.25, 1, 200)


@pytest.mark.parametrize(
    "image",
    [
        (NUCLEI + 1) * RAMP,
        NUCLEI + 3 * RAMP,
        imaged(TRUTH, np.r_[np.tile([1, 0.15], 6), np.ones(5)], noise=0.01),
        imaged(TRUTH, noise=0.5),
        with_patch(NUCLEI, 60),
        1 - NUCLEI,
    ],
    ids=["shading", "haze", "dim", "noisy", "glare", "dark"],
)
def test_awkward_fields_come_out_right(image):
    assert object_f1(gestalt.dbscan(image), TRUTH) > 0.93


@pytest.mark.parametrize("look_for", ["auto", "bright_objects", "dark_objects"])
@pytest.mark.parametrize("vignette", [0, 30, 3000])
def test_an_empty_field_has_no_objects(look_for, vignette):
    y, x = np.mgrid[-1:1:300j, -1:1:400j]
    image = np.random.default_rng(0).poisson(100 + vignette * np.exp(-(y**2) - x**2))
    assert not gestalt.dbscan(image, look_for=look_for).any()


def test_a_few_small_spots_on_a_large_field_are_found():
    image = np.zeros((800, 800))
    image[[90, 300, 700], [50, 600, 410]] = 1000, 2000, 1500
    image = np.random.default_rng(0).poisson(20 + ndimage.gaussian_filter(image, 1.5))
    labels = gestalt.dbscan(image)
    assert labels.max() == 3
    assert labels[[90, 300, 700], [50, 600, 410]].all()


@pytest.mark.parametrize(
    ("nucleus", "tissue"),
    [((80, 45, 130), (230, 160, 200)), ((120, 75, 45), (190, 180, 170))],
    ids=["H&E", "DAB"],
)
def test_stained_nuclei_are_found(nucleus, tissue):
    share = NUCLEI.clip(0, 1)[..., None]
    labels, findings = found((share * nucleus + (1 - share) * tissue).astype(np.uint8))
    assert findings.look_for == "dark_objects"
    assert object_f1(labels, TRUTH) == 1


def test_pale_purple_nuclei_on_a_bare_slide_are_found_beside_dark_ones():
    colours = np.array([(222, 220, 222), *[(70, 20, 110), (185, 110, 200)] * 9], float)
    image = ndimage.gaussian_filter(colours[TRUTH], (1.5, 1.5, 0)).astype(np.uint8)
    assert object_f1(gestalt.dbscan(image), TRUTH) == 1


def test_the_nuclei_s_channel_is_chosen_unless_another_is_named():
    spots = balls([(y + 22, x + 22) for y, x in LONE[:5]], 3, TRUTH.shape)
    image = np.stack([np.zeros(TRUTH.shape), imaged(spots), NUCLEI])
    labels, findings = found(image, axes="CYX")
    assert (object_f1(labels, TRUTH), findings.channels) == (1, (2,))
    assert gestalt.dbscan(image, axes="CYX", channel=1).max() == 5
    assert not gestalt.dbscan(image, axes="CYX", channel=0).any()
    as_rgb = (np.moveaxis(image, 0, -1).clip(0, 1) * 255).astype(np.uint8)
    assert object_f1(gestalt.dbscan(as_rgb), TRUTH) == 1
    with pytest.raises(ValueError, match="the last is 2"):
        gestalt.dbscan(image, axes="CYX", channel=3)


def test_two_populations_in_two_channels_are_both_found():
    image = np.stack([imaged(TRUTH, np.arange(17) % 2 == parity) for parity in (0, 1)])
    assert object_f1(gestalt.dbscan(image, axes="CYX"), TRUTH) == 1


def test_specks_around_one_large_cell_are_no_objects():
    assert gestalt.dbscan(data.cell()).max() == 1


@pytest.mark.parametrize("photo", [data.astronaut, data.coffee, data.chelsea, data.camera])
def test_a_photo_gives_regions(photo):
    labels, findings = found(photo())
    assert findings.look_for == "regions"
    assert labels.all()


def test_a_mosaic_has_the_objects_of_its_tiles():
    assert gestalt.dbscan(np.tile(NUCLEI, (4, 4))).max() == 16 * 17
    photo = data.coffee()[::2, ::2]
    one, four = (gestalt.dbscan(np.tile(photo, (n, n, 1)), size=60).max() for n in (1, 2))
    assert four == pytest.approx(4 * one, rel=0.25)


def test_an_anisotropic_stack_is_one_volume():
    spacing = np.array([3.0, 1, 1])
    truth = balls(
        [(15, 20, 20), (35, 22, 22), (25, 60, 30), (25, 60, 50), (20, 20, 62)],
        11,
        (17, 80, 80),
        spacing,
    )
    assert object_f1(gestalt.dbscan(imaged(truth), spacing=spacing), truth) == 1


def test_a_time_lapse_keeps_one_choice_and_size():
    movie = np.stack([imaged(TRUTH, level, seed=seed) for seed, level in enumerate((0, 1, 0.3, 0))])
    report = gestalt.Report()
    gestalt.dbscan(movie, axes="TYX", report=report)
    assert [each.count for each in report.frames] == [0, 17, 17, 0]
    assert report.frames[1].size == report.frames[2].size


def test_a_mask_cuts_objects_and_makes_none():
    mask = np.zeros(TRUTH.shape, bool)
    mask[:, :128] = True
    assert object_f1(gestalt.dbscan(NUCLEI + RAMP, mask=mask), TRUTH * mask) > 0.94


def test_the_top_of_the_hierarchy_is_the_clumps():
    levels = gestalt.hierarchy(NUCLEI)
    assert np.array_equal(levels.cut(), gestalt.dbscan(NUCLEI))
    assert levels.cut(count=1).max() == 14


@pytest.mark.parametrize("floor", [-np.inf, np.quantile(NUCLEI, 0.5)])
def test_a_blank_margin_is_ignored_also_around_a_clipped_background(floor):
    image = np.pad(np.maximum(NUCLEI, floor) * 50 + 5000, 30)
    assert object_f1(gestalt.dbscan(image), np.pad(TRUTH, 30)) == 1


def test_neither_a_first_speck_nor_bleaching_spoils_a_time_lapse():
    speck = imaged(balls([(99, 99)], 2, TRUTH.shape))
    report = gestalt.Report()
    gestalt.dbscan(np.stack([speck, NUCLEI, NUCLEI / 50]), axes="TYX", report=report)
    assert [each.count for each in report.frames] == [1, 17, 17]


def test_a_few_bright_or_large_objects_do_not_hide_the_rest():
    assert gestalt.dbscan(imaged(TRUTH, np.r_[14, np.ones(16)], noise=0.05)).max() == 17
    large = balls([(50, 50), (50, 150), (150, 50), (150, 150)], 32, TRUTH.shape)
    small = balls([(100, 30), (100, 100), (20, 100)], 8, TRUTH.shape)
    assert gestalt.dbscan(imaged(large + small)).max() == 7


def test_a_tight_crop_holds_one_object():
    assert object_f1(gestalt.dbscan(NUCLEI[9:42, 9:42]), TRUTH[9:42, 9:42]) == 1


@pytest.mark.parametrize(
    "noise",
    [
        lambda random: random.poisson(0.2, (300, 300)),
        lambda random: random.poisson(0.02, (300, 300)),
        lambda random: random.normal(10, 0.25, (300, 300)).round(),
        lambda random: ndimage.gaussian_filter(random.normal(size=(300, 300)), 0.8),
    ],
)
def test_noise_of_any_kind_has_no_objects(noise):
    assert not gestalt.dbscan(noise(np.random.default_rng(0))).any()
