"""Awkward layers give in every panel what their pixels give in the function."""

import tempfile
from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
import xarray
from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel

import napari_gestalt as gestalt
from napari_gestalt import clouds, widgets
from napari_gestalt.state.scores import Comparison
from napari_gestalt.workflow.steps import image_steps

NAME = "=1+1 <b>'\"&"
Y, X = np.indices((32, 44))
CLUMP = (np.hypot(Y - 16, X - 14) < 9) | (np.hypot(Y - 16, X - 29) < 8)
SCENE = np.random.default_rng(0).poisson(40 + 120 * CLUMP).astype(np.uint8)
PLANES = np.stack([SCENE // 2, SCENE, SCENE // 2])


def mapped(array, mode="r"):
    with tempfile.TemporaryFile() as file:
        array.tofile(file)
        file.flush()
        return np.memmap(file, array.dtype, mode, shape=array.shape)


def case(data, axes="YX", mask=None, **geometry):
    return SimpleNamespace(data=data, axes=axes, mask=mask, geometry=geometry)


IMAGES = {
    "12 bits, offset, big-endian": case((SCENE * np.uint16(16) + 33_000).astype(">u2")),
    "101 to 119, strided": case((SCENE // 11 + 101).repeat(2, axis=1)[:, ::2]),
    "tiny and negative": case(SCENE * 1e-12 - 5e-10),
    "float16, read-only": case(np.broadcast_to(SCENE.astype(np.float16), SCENE.shape)),
    "bool": case(CLUMP),
    "hot pixel, memory map": case(mapped(np.where((Y == 3) & (X == 3), 65_535.0, SCENE))),
    "NaN and inf": case(np.select([X == 12, Y == 30], [np.nan, np.inf], SCENE)),
    "dask": case(da.from_array(SCENE, chunks=20)),
    "lazy xarray": case(xarray.DataArray(PLANES, dims=("c", "y", "x")).chunk(20), "CYX"),
    "constant": case(np.full_like(SCENE, 7)),
    "1x1": case(SCENE[:1, :1]),
    "1xN": case(SCENE[16:17]),
    "one plane": case(SCENE[None], "ZYX"),
    "RGBA": case(np.dstack([*PLANES, SCENE * 0 + 255]), "YXS"),
    "40 channels, one empty": case(np.stack([SCENE] * 39 + [SCENE * 0]), "CYX"),
    "three planes in m": case(PLANES, "ZYX", scale=(1.3e-6, 1.3e-7, 1.3e-7), units="m"),
    "in µm and nm": case(PLANES, "ZYX", scale=(1.3, 130, 130), units=("µm", "nm", "nm")),
    "islands": case(SCENE, mask=(X % 12 < 9) & (Y % 12 < 9)),
    "nearly full mask": case(SCENE, mask=(X != 20) | (Y != 5)),
}


@pytest.fixture
def viewer(join_jobs):
    """No canvas, which would take most of the time."""
    yield ViewerModel()
    join_jobs()


@pytest.fixture
def make(viewer, qtbot):
    def make_panel(kind, mask=None):
        panel = kind(viewer)
        qtbot.addWidget(getattr(panel, "native", panel))
        if mask is not None:
            layer = viewer.add_image(mask)
            panel.inputs.image.value = viewer.layers[0]
            panel.inputs.mask_layer.value = layer
        return panel

    return make_panel


@pytest.fixture(params=IMAGES)
def given(request, viewer):
    """The case, open in the viewer, with the `arguments` that give a function the same."""
    it = IMAGES[request.param]
    viewer.add_image(it.data, name=NAME, axis_labels=list(it.axes.strip("S")), **it.geometry)
    spacing = (10, 1, 1) if it.geometry else None
    return SimpleNamespace(
        **vars(it), pixels=np.array(it.data), arguments={"axes": it.axes, "spacing": spacing}
    )


def click(panel, pixel):
    layer = panel.layer
    event = SimpleNamespace(
        type="mouse_press",
        button=1,
        modifiers=(),
        pos=np.zeros(2),
        position=layer.data_to_world(pixel),
    )
    for _ in layer.mouse_drag_callbacks[-1](layer, event):
        event.type = "mouse_release"


def assert_name_is_text(widget):
    labels = [label for label in widget.findChildren(QLabel) if NAME in label.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_every_method_with_the_panels_running_at_once(make, finish, given):
    kinds = "SuperpixelsPanel", "NormalizedCutPanel", "ObjectsPanel", "ClusterPanel"
    panels, left = [make(getattr(widgets, kind), given.mask) for kind in kinds], set(image_steps())
    while panels := [panel for panel in panels if left & set(panel.forms)]:
        for panel in panels:
            panel.method.value = min(left & set(panel.forms))
            panel.run()
        for panel in panels:
            result, name = finish(panel), panel.method.value
            assert result is not None, panel.status.message.text()
            assert result.name.startswith(NAME)
            expected = getattr(gestalt, name)(given.pixels, mask=given.mask, **given.arguments)
            assert np.array_equal(result.data, expected), name
            left.remove(name)
    assert not left


def test_split_brush_and_scribbles(make, settle, given):
    panel = make(widgets.AnnotatePanel, given.mask)
    panel.do("New")
    layer = panel.layer
    corner, middle = (0,) * layer.ndim, tuple(length // 2 for length in layer.data.shape)
    settle(panel)
    assert_name_is_text(panel)
    click(panel, corner)
    assert layer.data[corner] == 1

    layer.data = whole = np.ones_like(layer.data)
    panel.do("Split")
    if whole.size == 1:
        click(panel, corner)
        settle(panel)
        assert "too small" in panel.controls.message.text()
        return
    expected = gestalt.split(given.pixels, whole, 1, **given.arguments)
    click(panel, middle)
    settle(panel)
    assert np.array_equal(layer.data, expected), panel.controls.message.text()

    panel.do("Scribble")
    strokes = panel.tools.scribbles.strokes
    strokes.data_setitem(tuple(np.transpose([corner, np.subtract(middle, 4) % whole.shape])), 3)
    strokes.data_setitem(tuple(np.transpose([corner])), 4)
    panel.controls.replace.setChecked(True)
    panel.do("Accept")
    settle(panel)
    spread = gestalt.propagate(given.pixels, strokes.data, mask=given.mask, **given.arguments)
    assert np.array_equal(layer.data, np.where(spread, spread, expected))


LABELS = {
    "big-endian": lambda labels: labels.astype(">u2"),
    "strided": lambda labels: labels.repeat(2, axis=1)[:, ::2],
    "memory map": lambda labels: mapped(labels, "r+"),
    "bool": lambda labels: labels > 0,
    "xarray": xarray.DataArray,
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_are_a_mask_and_a_truth(viewer, make, press_run, kind):
    viewer.add_image(SCENE)
    layer = viewer.add_labels(LABELS[kind](CLUMP.astype(np.int32)))
    panel = make(widgets.ClusterPanel)
    panel.inputs.mask_layer.value = layer
    assert np.array_equal(press_run(panel).data, gestalt.kmeans(SCENE, mask=CLUMP))
    comparison = Comparison(viewer.add_labels(CLUMP * 5), [layer])
    assert comparison.scores()["covering"] == 1
    assert not comparison.differences().data.any()


@pytest.mark.parametrize("kind", ["strided", "memory map", "bool"])  # The others are refused.
def test_labels_are_edited_and_undone(viewer, make, settle, kind):
    labels = CLUMP.astype(np.int32)
    viewer.add_image(SCENE)
    layer = viewer.add_labels(LABELS[kind](labels.copy()))
    panel = make(widgets.AnnotatePanel)
    panel.do("Split")
    click(panel, (16, 14))
    settle(panel)
    assert np.array_equal(layer.data, gestalt.split(SCENE, labels, 1))
    panel.do("Scribble")
    panel.tools.scribbles.strokes.data_setitem((np.array([1, 16]),) * 2, np.array([3, 4]))
    panel.do("Accept")
    settle(panel)
    assert np.all(np.asarray(layer.data)[~CLUMP] > 2)
    layer.undo()
    layer.undo()
    assert np.array_equal(layer.data, labels)


def test_the_viewer_is_closed_while_every_panel_works(make_napari_viewer, qtbot, settle, join_jobs):
    viewer = make_napari_viewer(show=True)
    viewer.add_image(SCENE)
    viewer.add_points(BLOCKS)
    names = "Annotate", "Compare", "Superpixels", "Normalized cut", "Objects (DBSCAN)", "Cluster"
    annotate, compare, *others = (
        viewer.window.add_plugin_dock_widget("napari-gestalt", name)[1]
        for name in (*names, "Cut points")
    )
    annotate.do("New")
    annotate.do("Scribble")
    settle(annotate)
    for label in (1, 2):
        annotate.tools.scribbles.strokes.paint((10 * label, 5), label)
    compare.run_all()
    for panel in others:
        panel.run()
    viewer.close()
    join_jobs()
    qtbot.wait(200)
    assert not viewer.layers


def test_three_unnamed_planes_say_how_they_are_read(viewer, make):
    viewer.add_image(PLANES)
    assert "3 channels" in make(widgets.ObjectsPanel).inputs.reading.text()


@pytest.mark.parametrize(
    ("image", "mask"), [(SCENE, SCENE * 0), (SCENE * np.nan, None)], ids=["empty mask", "all NaN"]
)
def test_nothing_to_segment_gives_no_label(viewer, make, settle, press_run, image, mask):
    viewer.add_image(image, contrast_limits=(0, 1))
    objects, panel = make(widgets.ObjectsPanel, mask), make(widgets.AnnotatePanel, mask)
    result = press_run(objects)
    if mask is None:
        assert not result.data.any()
    else:
        assert "covers no pixel" in objects.status.message.text()
    panel.do("New")
    settle(panel)
    assert "no pixel" in panel.controls.message.text()


BLOCKS = clouds.blocks()
POINTS = {
    "big-endian": case(BLOCKS.astype(">f8")),
    "float16, read-only": case(np.broadcast_to(BLOCKS.astype(np.float16), BLOCKS.shape)),
    "uint16 with an offset": case((BLOCKS * 100 + 33_000).astype(np.uint16)),
    "memory map": case(mapped(BLOCKS)),
    "tiny and negative": case(BLOCKS * -1e-12),
    "one point": case(BLOCKS[:1]),
    "all in one place": case(BLOCKS * 0),
    "on a line": case(BLOCKS * (0, 1)),
    "in m": case(BLOCKS, scale=(1.3e-7, 1.3e-7), units="m"),
    "in µm and nm": case(BLOCKS, scale=(0.13, 130), units=("µm", "nm")),
}


@pytest.mark.parametrize("kind", POINTS)
def test_points(viewer, make, press_run, kind):
    given = POINTS[kind]
    viewer.add_points(given.data, name=NAME, **given.geometry)
    panel = make(widgets.CutPointsPanel)
    result = press_run(panel)
    assert result is not None, panel.status.message.text()
    assert result.name.startswith(NAME)
    assert np.array_equal(result.features["part"], gestalt.cut_points(given.data))


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # napari's thumbnail.
def test_points_that_are_nowhere_are_named(viewer, make, press_run):
    viewer.add_points(np.vstack([BLOCKS, [np.nan, 1]]))
    panel = make(widgets.CutPointsPanel)
    assert press_run(panel) is None
    assert "NaN" in panel.status.message.text()
