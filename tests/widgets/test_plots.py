import numpy as np
import pytest
from napari.components import ViewerModel
from napari.utils.theme import get_theme

from napari_gestalt.pipeline.inspection import distance_histogram


@pytest.fixture
def shown(qtbot):
    from napari_gestalt.widgets.controls.plots import Plots

    viewer = ViewerModel()
    qtbot.addWidget(plots := Plots(viewer))
    thresholds = np.linspace(-0.1, 0.1, 21)
    histogram = distance_histogram(np.random.default_rng(0).wald(0.1, 0.1, 500))
    plots.show_curves(histogram, (thresholds, 0.003 + 20 * (thresholds - 0.02) ** 2))
    plots.show_eps(0.08)
    plots.show()
    plots.grab()  # The axes take their ranges when they are first drawn.
    return viewer, plots


def test_the_marks_are_at_eps_and_at_the_lowest_ncut(shown):
    _, plots = shown
    assert 10 ** plots.distances.mark.value() == pytest.approx(0.08)
    assert plots.ncut.mark.value() == pytest.approx(0.02)
    plots.show_eps(None)
    assert plots.distances.isHidden()


def test_a_new_theme_changes_the_colours_and_not_the_numbers(shown):
    viewer, plots = shown
    axis = plots.ncut.getAxis("bottom")
    for theme in ("light", "dark"):
        viewer.theme = theme
        assert axis.textPen().color().name() == get_theme(theme).text.as_hex()
        assert axis.autoSIPrefixScale == 1


@pytest.mark.parametrize("ends", [(0.021, 0.024), (0.01, 0.2), (0.007, 1.2), (1e-9, 2)])
def test_a_log_axis_has_a_few_true_labels(shown, ends):
    axis = shown[1].ncut.getAxis("left")
    ((spacing, places),) = axis.tickValues(*np.log10(ends), 150)
    labels = [float(text) for text in axis.tickStrings(places, 1, spacing)]
    assert len(set(labels)) == 4
    assert ends[0] < min(labels) < max(labels) < ends[1]
    np.testing.assert_allclose(np.log10(labels), places)
