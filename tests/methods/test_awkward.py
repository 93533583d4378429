"""Input of the kinds that trip other tools, on every method."""

import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage
from synthetic import assert_connected, assert_numbered

import napari_gestalt as gestalt
from napari_gestalt.workflow.steps import STEPS, image_steps

Y, X = np.mgrid[:96, :120]
DISCS = np.hypot(Y % 32 - 16, X % 40 - 20) < 9
SCENE = 40 + 150 * ndimage.gaussian_filter(DISCS * 1.0, 0.7)
SCENE = (SCENE + np.random.default_rng(0).normal(0, 3, DISCS.shape)).astype(np.uint8)
ONE_PIECE_EACH = {"superpixels", "dbscan", "watershed"}


@pytest.fixture(params=image_steps(), scope="module")
def method(request):
    return STEPS[request.param].function


def found(labels, objects):
    """The share of the objects' pixels whose label lies mostly on objects."""
    share = np.bincount(labels.ravel(), objects.ravel()) / np.bincount(labels.ravel()).clip(1)
    return np.mean(share[labels[objects]] > 0.5)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.astype(np.uint16) * 16,
        lambda image: image.astype(np.uint16) + 33_000,
        lambda image: image * 1e-12 - 5e-10,
        lambda image: image.astype(">f8"),
        lambda image: image.astype(np.float16),
        lambda image: image.repeat(2, axis=1)[:, ::2],
        lambda image: np.dstack([image] * 3 + [np.full_like(image, 255)]),
    ],
)
def test_the_same_scene_gives_the_same_labels(method, convert):
    assert np.array_equal(method(convert(SCENE)), method(SCENE))


def test_a_memory_map_and_an_xarray_give_the_same_labels(method, tmp_path):
    import xarray

    np.save(tmp_path / "scene.npy", SCENE)
    for image in (
        np.load(tmp_path / "scene.npy", "r"),
        xarray.DataArray(SCENE),
        xarray.DataArray(SCENE).chunk(50),
    ):
        assert np.array_equal(method(image), method(SCENE))


def with_values(where, value):
    image = SCENE.astype(np.float32)
    image[where] = value
    return image


@pytest.mark.parametrize(
    ("image", "axes"),
    [
        (SCENE // 10 + 98, "YX"),
        (DISCS, "YX"),
        (with_values(np.s_[3, 3], 65_535), "YX"),
        (with_values(np.s_[26:38, 32:48], 65_535), "YX"),
        (with_values(np.s_[:6, :50], np.nan), "YX"),
        (with_values(np.s_[:6, :50], -np.inf), "YX"),
        (np.stack([SCENE, 0 * SCENE]), "CYX"),
        (np.stack([np.roll(SCENE, i % 2) for i in range(40)]), "CYX"),
    ],
    ids=["101 to 119", "bool", "hot", "saturated", "nan", "inf", "empty channel", "40 channels"],
)
def test_the_objects_are_still_found(method, image, axes):
    labels = method(image, axes=axes)
    assert_numbered(labels)
    assert found(labels, DISCS) > 0.85
    assert not labels[~np.isfinite(image).reshape(-1, *DISCS.shape).all(axis=0)].any()


def test_a_few_small_spots_on_a_dark_field_are_found(method):
    spots = np.zeros((400, 400), bool)
    spots[50:57, 60:67] = spots[300:307, 200:207] = spots[120:127, 333:340] = True
    image = np.random.default_rng(0).poisson(20 + 500 * spots)
    assert found(method(image), spots) > 0.8


def test_a_constant_image_has_no_cut(method):
    assert method(np.full((60, 70), 3.5)).max() <= 1 or method is gestalt.superpixels


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((1, 1), "YX"), ((1, 90), "YX"), ((90, 1), "YX"), ((1, 1, 1), "ZYX"), ((40, 1, 1), "ZYX")],
)
def test_degenerate_shapes_give_valid_labels(method, shape, axes):
    labels = method(np.arange(np.prod(shape)).reshape(shape) // 30, axes=axes)
    assert labels.shape == shape
    assert_numbered(labels)


def test_a_single_plane_as_a_stack_is_that_plane(method):
    assert np.array_equal(method(SCENE[None], axes="ZYX", spacing=(0.01, 1, 1))[0], method(SCENE))


def test_three_planes_need_axes(method):
    with pytest.raises(ValueError, match="give its axes"):
        method(np.stack([SCENE] * 3))


def test_the_unit_changes_nothing(method):
    stack = np.stack([SCENE[:40, :50] // 4 + 30, *[SCENE[:40, :50]] * 2, SCENE[:40, :50] // 4 + 30])
    first, *others = (
        method(stack, axes="ZYX", spacing=np.array([10, 1, 1]) * unit)
        for unit in (0.13, 1.3e-7, 130)
    )
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize(
    "mask",
    [X < 0, (X % 12 < 9) & (Y % 12 < 9), (X != 50) | (Y != 50)],
    ids=["empty", "islands", "nearly full"],
)
def test_masks(method, mask):
    labels = method(SCENE, mask=mask)
    assert_numbered(labels)
    assert not labels[~mask].any()
    if method.__name__ in ONE_PIECE_EACH:
        assert_connected(labels)


def test_more_than_65535_objects_share_no_label():
    image = np.zeros((2080, 2080))
    for dy, dx in np.ndindex(4, 4):
        image[2 + dy :: 8, 2 + dx :: 8] = 1
    labels = gestalt.dbscan(image)
    assert labels.max() == 260**2
    assert_connected(labels)


@pytest.mark.parametrize("variant", ["rounds", "plain"])
def test_a_very_generous_eps_gives_one_region(variant):
    assert gestalt.dbscan(SCENE, look_for="regions", variant=variant, eps=1e6).max() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="Forking is safe only there.")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_process_works():
    image = np.tile(SCENE, (6, 6))
    expected = gestalt.dbscan(image)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(gestalt.dbscan, [image]).get(120), expected)


def test_kernels_work_where_no_cache_can_be_written():
    script = """
import numba.core.caching, numpy
def refuse(self): raise PermissionError
numba.core.caching._CacheLocator.ensure_cache_path = refuse
from napari_gestalt.algorithms.regions.components import components
print(components(3, numpy.array([[0, 2]])))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0 1 0]\n"


def test_threads_at_once_beside_a_parallel_kernel_under_the_workqueue_layer():
    script = """
import concurrent.futures, numba, numpy, skimage.data, napari_gestalt as gestalt
colouring = numba.njit(parallel=True)(lambda values: (values * 2).sum())
with concurrent.futures.ThreadPoolExecutor() as pool:
    runs = [pool.submit(gestalt.dbscan, skimage.data.coffee()) for _ in range(3)]
    while not all(run.done() for run in runs):
        colouring(numpy.ones(100_000))
print(len({run.result().tobytes() for run in runs}), numba.threading_layer())
"""
    environment = {**os.environ, "NUMBA_THREADING_LAYER": "workqueue"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        == "1 workqueue\n"
    )
