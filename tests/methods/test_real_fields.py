"""Fields as a microscope gives them, drawn otherwise than those that the models were fitted on."""

import numpy as np
import pytest
from scipy import ndimage, spatial

import napari_gestalt as gestalt
from napari_gestalt.metrics import object_f1


def ovals(rows, columns, pitch=60):
    """A label for each oval of a grid. They are 0.44 by 0.6 of the `pitch`."""
    y, x = np.indices((rows * pitch, columns * pitch)) / pitch
    is_inside = np.hypot((y % 1 - 0.5) / 0.22, (x % 1 - 0.5) / 0.3) < 1
    return is_inside * (y.astype(int) * columns + x.astype(int) + 1)


def exposed(truth, photons, seed=0):
    """Speckled nuclei, each with its `photons` and a glow, on a background of 300."""
    random = np.random.default_rng(seed)
    light = np.r_[0.0, np.broadcast_to(photons, truth.max())][truth]
    light *= (1 + 2 * ndimage.gaussian_filter(random.normal(size=truth.shape), 2)).clip(0)
    blurred = ndimage.gaussian_filter(light, 1.2) + 0.3 * ndimage.gaussian_filter(light, 6)
    return random.poisson(300 + blurred)


def reported(image, **options):
    report = gestalt.Report()
    return gestalt.dbscan(image, report=report, **options), report


@pytest.mark.parametrize("pitch", [40, 150])
def test_bright_mitoses_hide_no_nucleus(pitch):
    truth = ovals(4, 5, pitch)
    labels, report = reported(exposed(truth, np.where(np.arange(20) % 11 == 3, 4000, 160)))
    assert object_f1(labels, truth) == 1
    assert not report.remarks


def test_a_confluent_sheet_is_parted_into_its_nuclei():
    random = np.random.default_rng(0)
    centres = [(i * 19 + 9, j * 22 + 11 * (i % 2) + 5) for i in range(12) for j in range(10)]
    tree = spatial.KDTree(centres + random.normal(0, 0.7, (120, 2)))
    distance, nearest = tree.query(np.dstack(np.indices((228, 220))))
    domes = np.sqrt((1 - (distance / 11) ** 2).clip(0)) * random.uniform(700, 1300, 120)[nearest]
    labels = gestalt.dbscan(random.poisson(ndimage.gaussian_filter(domes, 1) + 300))
    assert sorted(labels[*np.transpose(centres)]) == list(range(1, 121))
    assert labels.max() == 120


def test_nuclei_no_brighter_than_the_noise_are_found():
    truth = ovals(4, 4)
    assert object_f1(gestalt.dbscan(exposed(truth, 300**0.5)), truth) == 1


def test_nuclei_a_thirtieth_as_bright_as_most_are_found():
    truth = ovals(4, 4)
    light = np.r_[0.0, np.where(np.arange(16) % 5 == 1, 200, 6000)][truth]
    image = np.random.default_rng(0).poisson(300 + ndimage.gaussian_filter(light, 1.2))
    assert object_f1(gestalt.dbscan(image), truth) == 1


def test_the_glow_of_a_nucleus_beyond_an_empty_field_is_no_object():
    y, x = np.indices((128, 128))
    glow = 40 * np.exp(-np.hypot(y + 15, x - 40) / 25)
    labels, report = reported(np.random.default_rng(0).poisson(300 + glow) // 16)
    assert not labels.any()
    assert not report.remarks


def test_a_crowd_of_spots_is_no_empty_field():
    spots = np.tile(np.pad(np.ones((4, 4)), 2), (30, 30))
    image = np.random.default_rng(0).poisson(100 + 500 * ndimage.gaussian_filter(spots, 0.7))
    assert gestalt.dbscan(image).max() == 900


@pytest.mark.parametrize("is_dark", [False, True])
@pytest.mark.parametrize(("side", "gap"), [(3, 12), (4, 2), (4, 4)])
def test_a_mask_of_small_objects_is_no_empty_field(side, gap, is_dark):
    mask = np.tile(np.pad(np.ones((side, side), bool), gap), (12, 12))
    assert gestalt.dbscan(mask ^ is_dark).max() == 144


def test_lone_photons_are_no_mask():
    assert not gestalt.dbscan(np.random.default_rng(0).random((200, 200)) < 0.01).any()


@pytest.mark.parametrize("photons", [60, 2000])
@pytest.mark.parametrize("margin", [(10, 58), (300, 150)])
def test_one_nucleus_is_one_object(photons, margin):
    truth = np.pad(ovals(1, 1), margin)
    assert object_f1(gestalt.dbscan(exposed(truth, photons)), truth) == 1


@pytest.mark.parametrize("optics", ["phase contrast", "DIC"])
def test_no_kind_fits_unstained_cells(optics):
    random = np.random.default_rng(0)
    swells, grain = (
        ndimage.gaussian_filter(random.normal(size=(400, 400)), it) for it in (12, 1.5)
    )
    thickness = ndimage.gaussian_filter((swells > swells.std()) * (1 + grain), 1.5)
    if optics == "DIC":
        relief = 2 * np.add(*np.gradient(thickness))
    else:
        relief = ndimage.gaussian_filter(thickness, 5) - thickness
    _, report = reported(random.poisson(3000 * (1 + 0.6 * relief)))
    assert not report.frames[0].is_known
    assert "No built-in kind fits" in report.remarks[0]
