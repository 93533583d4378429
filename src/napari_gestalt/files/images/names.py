"""What the name of a file says about the image in it."""

import re
from pathlib import Path

PICTURES = (".png", ".jpg", ".jpeg")
VENDORS = (".nd2", ".czi", ".lif", ".dv")
ENDINGS = (
    ".tif", ".tiff", ".btf", ".tf8", ".svs", ".lsm", ".companion.ome", ".zarr", *PICTURES, *VENDORS
)  # fmt: skip
_ENDING = re.compile(rf"(?:\.ome)?({'|'.join(map(re.escape, ENDINGS))})$", re.IGNORECASE)


def ending_of(path: Path) -> str:
    """Which of `ENDINGS` it has, or ""."""
    ending = _ENDING.search(path.name)
    return ending[1].lower() if ending else ""


def is_image(path: Path) -> bool:
    """Whether `path` is named like an image that can be read."""
    ending = ending_of(path)
    return bool(ending) and (ending == ".zarr" or not path.is_dir())


def is_picture(path: Path) -> bool:
    """Whether `path` is named like a PNG or JPEG, whose pixels can only be read all at once."""
    return ending_of(path) in PICTURES


def stem_of(path: Path) -> str:
    """The name less its ending: "a" for both a.tif and a.ome.tif."""
    return _ENDING.sub("", path.name)
