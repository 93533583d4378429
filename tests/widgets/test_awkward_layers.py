"""Awkward layers give in a panel what their pixels give in the function."""

import numpy as np
import pytest

import napari_gestalt as gestalt

LAYERS = {
    "NaN": lambda it: (np.where(np.indices(it.shape)[0] < 5, np.nan, it), "YX"),
    "constant": lambda it: (np.full_like(it, 7), "YX"),
    "one pixel": lambda it: (it[:1, :1], "YX"),
    "big-endian": lambda it: (it.astype(">u2"), "YX"),
    "float16": lambda it: (it.astype(np.float16), "YX"),
    "RGBA": lambda it: (np.dstack([it // 10] * 3 + [it * 0 + 255]).astype(np.uint8), "YXS"),
    "three planes": lambda it: (np.stack([it] * 3), "ZYX"),
    "40 channels": lambda it: (np.stack([it] * 40), "CYX"),
}


@pytest.mark.parametrize("kind", LAYERS)
def test_panels_that_run_at_once_agree_with_the_functions(viewer, open_panel, finish, discs, kind):
    image, axes = LAYERS[kind](discs)
    labels = {"axis_labels": list(axes)} if len(axes.replace("S", "")) == 3 else {}
    viewer.add_image(image, name="=1+1 <b>'\"", **labels)
    panels = [open_panel(name) for name in ("Superpixels", "Objects (DBSCAN)", "Cluster")]
    for panel in panels:
        panel.run()
    for panel in panels:
        result = finish(panel)
        assert result is not None, panel.status.message.text()
        assert result.name.startswith("=1+1 <b>'\"")
        assert np.array_equal(result.data, getattr(gestalt, panel.method.value)(image, axes=axes))
