import subprocess
import sys

import numpy as np
import pytest
import tifffile

import napari_gestalt as gestalt


@pytest.mark.parametrize(
    ("widget", "method"), [("Superpixels", "superpixels"), ("Objects (DBSCAN)", "dbscan")]
)
@pytest.mark.parametrize("kind", ["YX", "YXS", "YXS 16-bit", "CYX", "ZYX"])
def test_widget_function_and_command_agree(
    viewer, open_panel, press_run, discs, tmp_path, widget, method, kind
):
    axes = kind.split()[0]
    image = {
        "YX": discs,
        "YXS": (np.dstack([discs, discs[::-1], discs // 2]) // 10).astype(np.uint8),
        "YXS 16-bit": np.dstack([discs, discs[::-1], discs // 2]),
        "CYX": np.stack([discs, discs[::-1]]),
        "ZYX": np.stack([np.roll(discs, plane, 1) for plane in range(6)]),
    }[kind]
    spacing = (2.0, 0.5, 0.25)[-3 if "Z" in axes else -2 :]
    metadata = {"axes": axes, "unit": "um", "spacing": 2.0}
    tifffile.imwrite(tmp_path / "a.tif", image, imagej=True, resolution=(4, 2), metadata=metadata)
    command = [sys.executable, "-m", "napari_gestalt", method, tmp_path, "--output", tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    viewer.add_image(image, scale=(1, *spacing) if "C" in axes else spacing)

    expected = getattr(gestalt, method)(image, axes=axes, spacing=spacing)
    assert expected.max() > 1
    assert np.array_equal(tifffile.imread(tmp_path / "a.labels.ome.tif"), expected)
    assert np.array_equal(np.squeeze(press_run(open_panel(widget)).data), expected)
