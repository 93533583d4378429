import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from synthetic import assert_numbered, painted, patches

import napari_gestalt as gestalt
from napari_gestalt.algorithms.regions import tiling
from napari_gestalt.metrics import object_f1
from napari_gestalt.pipeline import survey
from napari_gestalt.tiles import windows
from napari_gestalt.tiles.tiled_stack import segment_in_tiles


def nuclei(shape, width=12):
    random = np.random.default_rng(0)
    seeds = random.random(shape) < 0.3 / width ** len(shape)
    discs = ndimage.distance_transform_edt(~seeds) < width / 2
    return random.poisson(100 + 400 * ndimage.gaussian_filter(discs * 1.0, 1)).astype(np.uint16)


NUCLEI = nuclei((500, 620))
CELLS = patches((120, 130), 30).repeat(4, 0).repeat(4, 1)
WALLS = ndimage.gaussian_filter(1.0 * (ndimage.morphological_gradient(CELLS, 3) > 0), 1)
WALLS += np.random.default_rng(0).normal(0, 0.05, WALLS.shape)


@pytest.fixture
def both(tmp_path):
    def run(method, image, options=None, window=60_000, **inputs):
        lazy = da.from_array(image, 150)
        tiled = segment_in_tiles(method, lazy, options or {}, tmp_path, window=window, **inputs)
        assert tiled.npartitions > 3
        return tiled.compute(), getattr(gestalt, method)(image, **options or {}, **inputs)

    return run


@pytest.mark.parametrize(
    ("method", "image", "options"),
    [
        ("superpixels", NUCLEI, {"size": 9}),
        ("superpixels", data.coffee(), {"size": 11, "smoothing": 1.0}),
        ("superpixels", nuclei((70, 80, 90)), {"size": 3}),
        ("dbscan", NUCLEI, {}),
        ("dbscan", np.pad(NUCLEI, 40), {}),
        ("dbscan", data.immunohistochemistry(), {}),
        ("dbscan", WALLS, {"look_for": "bright_membranes"}),
        ("dbscan", data.coffee(), {}),
        ("normalized_cut", data.coffee(), {"count": 6}),
        ("bipartition", NUCLEI, {}),
        ("bipartition", NUCLEI + np.linspace(0, 900, 620), {}),
        ("bipartition", data.coffee(), {"by": "space", "refine": False}),
    ],
)
def test_tiles_give_the_labels_of_the_whole(both, method, image, options):
    tiled, whole = both(method, image, options)
    assert_numbered(tiled)
    assert whole.max() > 1
    assert object_f1(tiled, whole) > 0.995
    assert np.mean((tiled > 0) == (whole > 0)) > 0.9995
    if method != "dbscan":
        assert np.mean(tiled == whole) > 0.999


@pytest.mark.parametrize("method", ["superpixels", "dbscan", "bipartition"])
def test_a_surveyed_image_agrees_too(both, method, monkeypatch):
    monkeypatch.setattr(survey, "LARGE", 100_000)
    monkeypatch.setattr(survey, "_PIXELS", 90_000)
    assert object_f1(*both(method, NUCLEI)) > 0.995


def test_the_survey_finds_a_little_signal_in_each_channel(monkeypatch):
    monkeypatch.setattr(survey, "_PIXELS", 9 * 50**2)
    image = np.zeros((2, 1, 900, 900))
    image[0, 0, :500, :620], image[1, 0, 860:870, 860:870] = NUCLEI, 7
    channels, _ = survey.survey(lambda box: (image[:, *box], None), image.shape[1:])
    assert channels.shape == (2, 1, 150, 150)
    assert channels[1].max() == 7


def test_frames_planes_axes_and_nan(both):
    image = np.stack([NUCLEI[:300, :300], NUCLEI[200:, 300:600]] * 2).reshape(2, 2, 300, 300) * 1.0
    image[1, 0, :200, :220] = np.nan
    tiled, whole = both("dbscan", image.transpose(2, 0, 3, 1), axes="YTXZ", per_plane=True)
    assert np.array_equal(tiled, whole)


def test_labels_are_unique_past_65535(both):
    tiled, whole = both("superpixels", NUCLEI, {"size": 2})
    assert tiled.max() > 70_000
    assert np.array_equal(tiled, whole)


@pytest.mark.parametrize("method", ["dbscan", "bipartition", "normalized_cut"])
def test_a_constant_image_has_no_seams(both, method):
    assert np.array_equal(*both(method, np.ones((400, 400)), window=20_000))


def test_what_cannot_be_tiled_is_refused(tmp_path):
    with pytest.raises(ValueError, match="cannot work in tiles"):
        segment_in_tiles("kmeans", NUCLEI, {}, tmp_path)
    huge = da.from_array(painted(patches((100, 100)))).repeat(200, 0).repeat(200, 1)
    with pytest.raises(ValueError, match="ask for smaller ones"):
        segment_in_tiles("superpixels", huge, {"count": 9}, tmp_path)


@pytest.mark.parametrize("method", ["superpixels", "dbscan", "bipartition", "normalized_cut"])
def test_a_mask_or_nan_gives_the_labels_of_the_whole(both, method):
    mask = np.hypot(*np.indices(NUCLEI.shape) - 220) < 200
    options = {"superpixels": {"count": 900}, "normalized_cut": {"count": 5}}.get(method)
    tiled, whole = both(method, np.where(mask, NUCLEI, np.nan), options)
    assert object_f1(tiled, whole) > 0.99
    assert np.array_equal(both(method, NUCLEI, options, mask=mask)[0], tiled)
    assert not tiled[~mask].any()


def test_wide_objects_in_a_volume_get_a_shorter_halo(tmp_path, monkeypatch):
    image, options = nuclei((110, 110, 110)), {"look_for": "bright_objects", "size": 12}
    whole = gestalt.dbscan(image, **options)
    for module in (tiling, windows):
        monkeypatch.setattr(module, "MOST_WINDOW", 80**3)
    tiled = segment_in_tiles("dbscan", image, options, tmp_path, window=80**3).compute()
    assert_numbered(tiled)
    assert object_f1(tiled, whole) >= 0.99
