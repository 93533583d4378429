import pickle

import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_gestalt.core.image import ImageRecord
from napari_gestalt.files.images import as_labels, looks_like_labels, read_image

ROWS, COLUMNS = np.mgrid[:96, :96]
DISCS = (np.hypot(ROWS % 32 - 16, COLUMNS % 32 - 16) < 9) * (ROWS // 32 * 3 + COLUMNS // 32 + 1)
NOISE = np.random.default_rng(0).poisson(5, DISCS.shape)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8", "?"])
@pytest.mark.parametrize("labels", [DISCS, np.stack([0 * DISCS, *[DISCS] * 5])])
def test_labels_of_any_type(tmp_path, labels, dtype):
    tifffile.imwrite(tmp_path / "a.tif", labels.astype(dtype))
    image = read_image(tmp_path / "a.tif")
    assert looks_like_labels(image)
    data = pickle.loads(pickle.dumps(as_labels(image).data))
    assert data[...].dtype.kind in "iu"
    assert np.array_equal(data, labels.astype(dtype))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_palette_gives_its_indices(tmp_path, name):
    picture = Image.fromarray(DISCS.astype("u1"))
    picture.putpalette(np.random.default_rng(0).bytes(768))
    picture.save(tmp_path / name)
    image = read_image(tmp_path / name)
    assert looks_like_labels(image)
    assert as_labels(image).axes == "YX"
    assert np.array_equal(as_labels(image).data, DISCS)


@pytest.mark.parametrize(
    "pixels",
    [
        NOISE + 50 * DISCS,
        np.clip(NOISE + 900 * DISCS - 8, 0, 255),
        (DISCS > 0) * (NOISE + 100),
        NOISE > 9,
        ROWS // 8,
        DISCS / 2,
        0 * DISCS,
    ],
    ids=["noisy", "saturated", "masked", "sparse", "smooth", "fractions", "blank"],
)
def test_images_are_not_labels(pixels):
    assert not looks_like_labels(ImageRecord(pixels, "YX"))


@pytest.mark.parametrize("value", [0.5, np.nan, np.inf, 2**31])
def test_labels_are_never_rounded(value):
    with pytest.raises(ValueError, match="whole numbers"):
        as_labels(ImageRecord(np.where(DISCS == 9, value, DISCS).astype("f4"), "YX"))
