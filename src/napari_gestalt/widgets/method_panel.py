"""The base of every panel that turns an image into labels."""

from dataclasses import replace
from inspect import signature
from typing import Any

from magicgui.widgets import Container, Widget
from napari.components import ViewerModel
from napari.layers import Labels

from ..core.arrays import Ints
from ..core.axes import rearrange
from ..core.options import options_of
from ..layers.viewport import current, drawn_region, surroundings
from ..state.background import COMPILING
from ..state.run import Run, RunResult
from ..state.script import script_for
from ..state.warming import compile_ahead, stop_warming, warm_up
from ..workflow.settings import Settings
from ..workflow.steps import STEPS, StepKind, panel_steps
from .controls.closing import delete_when_closed
from .controls.form import OptionsForm
from .controls.inputs import InputControls
from .controls.inspector import Inspector
from .controls.parts import Row, Scroller, column, drop_down
from .controls.poller import Runner
from .controls.settings_menu import SettingsMenu
from .controls.slider import LevelSlider, SensitivitySlider
from .controls.status import RunControls, errors_in
from .controls.tiles_button import TilesButton

_PREVIEWS = {"plane": "Current plane", "frame": "Current frame", "region": "Drawn region"}
_OWN_SUPERPIXELS = ("superpixel_count", "refine")


class MethodPanel(Container[Widget]):
    """Inputs, the options of one of the steps that name this `panel`, and Run.

    `result` is the layer of the last run or preview that succeeded.
    """

    panel: str

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(labels=False)
        self._viewer = viewer = napari_viewer  # napari passes it to an argument of this name.
        methods = panel_steps(self.panel)
        self._run: Run | None = None
        self._outcome: RunResult | None = None
        self._is_partial = False
        self.result: Labels | None = None
        self.inputs = InputControls(viewer)
        self._results = self.inputs.workspace.results
        self.forms = {name: OptionsForm(STEPS[name]) for name in methods}
        self.method = drop_down([(STEPS[name].title, name) for name in methods])
        self.status = RunControls()
        self.slider = LevelSlider()
        self.sensitivity = SensitivitySlider()
        self.inspector = Inspector(viewer)
        self.tiles = TilesButton(viewer, self.status)
        self.settings = SettingsMenu(
            self.status,
            methods,
            get=lambda: self.inputs.settings(self.method.value, self.form.values()),
            put=self._put_settings,
            script=lambda: script_for(self.method.value, self.inputs.source(), self.form.values()),
        )

        tips = [f"{STEPS[name].title}: {_first_line(STEPS[name])}" for name in methods]
        method_row = Row("Method", self.method, " ".join(tips))
        controls = column(
            self.inputs, method_row, *(form.native for form in self.forms.values()), self.settings
        )
        method_row.setVisible(len(methods) > 1)
        layout = self.native.layout()
        for widget in (
            Scroller(controls),
            self.status.native,
            self.tiles,
            self.slider,
            self.sensitivity,
            self.inspector,
        ):
            layout.addWidget(widget)
        layout.addStretch()

        delete_when_closed(self.native)
        self._runner = Runner(self.native, self._on_returned, self._on_failed, self._on_progress)
        self.status.run.changed.connect(self.run)
        self.status.cancel.changed.connect(self.cancel)
        self.previews = {
            part: self.status.preview_menu.addAction(title) for part, title in _PREVIEWS.items()
        }
        for part, action in self.previews.items():
            action.triggered.connect(lambda _=False, part=part: self.preview(part))
        self.status.preview_menu.aboutToShow.connect(self._offer_previews)
        self.slider.moved.connect(self._on_level)
        self.sensitivity.moved.connect(self._on_sensitivity)
        for slider in (self.slider, self.sensitivity):
            slider.bar.sliderReleased.connect(self._on_released)
        self.inputs.refreshed.connect(self._on_inputs)
        self.method.changed.connect(self._on_method)
        self.inputs.superpixels.changed.connect(self._on_superpixels)
        for form in self.forms.values():
            self.inputs.unit_changed.connect(form.show_unit)
            for control in form.controls.values():
                control.changed.connect(self.tiles.withdraw)
            # The slider's Eps does not carry over to another kind, or to another model.
            for name in form.controls.keys() & {"look_for", "model"}:
                form.controls[name].changed.connect(form.take_back)
        viewer.layers.events.removed.connect(self._on_removed)
        self.inputs.refresh()
        self._on_method()

    @property
    def form(self) -> OptionsForm:
        """The options of the chosen method."""
        return self.forms[self.method.value]

    @property
    def busy(self) -> bool:
        """Whether a run is under way. Once it is not, its layer or its error is showing."""
        return self._runner.busy or self.tiles.runner.busy

    def run(self) -> None:
        """Start the chosen method in the background, in place of any run under way."""
        self._start(None)

    def preview(self, part: str) -> None:
        """Run on the current "plane" or "frame", or a drawn "region", into a layer of its own."""
        self._start(part)

    def _start(self, part: str | None) -> None:
        self.cancel()
        self.tiles.withdraw()
        with errors_in(self.status):
            source, context = self.inputs.source(), None
            if part == "region":
                box = drawn_region(self._viewer, source)
                source, context = source.part(box), source.part(surroundings(source, box))
            elif part is not None:
                source = source.part(
                    current(self._viewer, source, {"plane": "TZ", "frame": "T"}[part])
                )
            options = self.form.values()
            self._run = Run(self.form.method, source, options, part is not None, context)
            if source.is_too_large and part is None:
                self.tiles.offer(self._run)
                return
            self.status.show_progress("Reading", 0.0)
            stop_warming()
            self._runner.start(self._run)

    def cancel(self) -> None:
        """Drop the run under way, if there is one."""
        self._stop("Cancelled.")

    def _stop(self, message: str) -> None:
        if self.busy:
            self._runner.cancel()
            self.tiles.runner.cancel()
            self._run = None
            self.status.show_outcome(message)

    def _put_settings(self, settings: Settings) -> None:
        options = self.inputs.apply(settings)
        self.method.value = settings.method
        self.form.keep_lent()
        self.form.set_values(options)

    def _on_method(self) -> None:
        self.tiles.withdraw()
        for form in self.forms.values():
            form.native.setVisible(form is self.form)
        self._on_superpixels()
        warm_up(self.method.value)

    def _on_superpixels(self) -> None:
        takes_them = "superpixels" in signature(self.form.method.function).parameters
        self.inputs.superpixels_row.setVisible(takes_them)
        is_given = takes_them and self.inputs.superpixels.value is not None
        self.form.leave_out(_OWN_SUPERPIXELS if is_given else ())

    def _on_removed(self, event: Any) -> None:
        if event.value is self.result:
            self._set_outcome(None, None)
        elif self._outcome is not None and event.value in self._outcome.run.source.images:
            self._set_outcome(None, self.result)
        # Closing the viewer removes its layers, so this stops the run then too.
        if self._run is not None and event.value is self._run.source.image:
            self._stop("Cancelled, because the image was removed.")

    def _on_progress(self, stage: str, share: float) -> None:
        self.status.show_progress(stage, share)
        if stage == COMPILING and self._run is not None:
            compile_ahead(self._run.method.name)

    def _on_failed(self, message: str) -> None:
        self._run = None
        self.status.show_error(message)

    def _offer_previews(self) -> None:
        axes = self.inputs.axes.value.upper()
        self.previews["plane"].setVisible("Z" in axes)
        self.previews["frame"].setVisible("T" in axes)

    def _on_returned(self, result: tuple[RunResult, Ints, float]) -> None:
        self._run = None
        outcome, labels, seconds = result
        if (layer := self._show(outcome, labels, f", in {seconds:.2f} s.")) is None:
            return
        self._set_outcome(outcome, layer)
        if not outcome.run.is_preview:
            kind = replace(outcome.run, is_preview=True).kind
            if (preview := self._results.last(kind, outcome.run.source.image)) is not None:
                preview.visible = False

    def _show(self, outcome: RunResult, labels: Ints, ending: str) -> Labels | None:
        try:
            layer, kept = outcome.show(self._results, labels)
        except ValueError as error:
            self.status.show_error(str(error))
            return None
        note = "" if kept is None else f" This is a new layer, so “{kept.name}” stays as it is."
        if not self.busy:
            self.status.show_outcome(outcome.summary() + ending + note, outcome.warning())
        return layer

    def _set_outcome(self, outcome: RunResult | None, layer: Labels | None) -> None:
        self._outcome, self.result, self._is_partial = outcome, layer, False
        self.slider.offer(outcome.levels if outcome else None)
        if outcome and outcome.levels and outcome.levels.has_objects:
            option = options_of(outcome.run.method.function)["sensitivity"]
            self.sensitivity.offer(option, outcome.run.options.get(option.name, option.default))
        else:
            self.sensitivity.offer(None)
        self.inspector.follow(outcome, layer)
        if outcome is not None:
            self._describe_level(outcome)

    def _describe_level(self, outcome: RunResult) -> None:
        if (levels := outcome.levels) is None:
            return
        options = outcome.run.options
        used = {frame.eps for frame in outcome.frames} - {None} or {options.get(levels.dial.option)}
        value = used.pop() if len(used) == 1 else None
        value = levels.value(self.slider.position) if value is None else value
        self.slider.describe(levels.dial.title, value, [each.count for each in outcome.frames])

    def _on_sensitivity(self) -> None:
        self._on_level(self.slider.level)

    def _on_level(self, level: int | None) -> None:
        if self._outcome is None or self._outcome.levels is None:
            return
        outcome = self._outcome.at(level, self.sensitivity.value)
        levels = outcome.levels
        assert levels is not None
        self._describe_level(outcome)
        is_dragged = self.slider.bar.isSliderDown() or self.sensitivity.bar.isSliderDown()
        if is_dragged and self._is_partial:
            self._paint_frame_in_view(outcome, level)
            return
        if (layer := self._show(outcome, levels.labels(level), ".")) is None:
            return
        self.result = layer
        # By now `layer` holds none of the user's edits. In a time-lapse, further moves of a drag
        # paint the frame in view, and the other frames follow when the handle is let go.
        source = outcome.run.source
        self._is_partial = is_dragged and source.layout.shape_of("T") > (1,)
        self.inspector.follow(outcome, layer)
        options = outcome.run.options
        names = "count", levels.dial.option, *["sensitivity"] * levels.has_objects
        chosen = {name: options[name] for name in names if name in options}
        self.forms[outcome.run.method.name].lend(chosen)

    def _paint_frame_in_view(self, outcome: RunResult, level: int | None) -> None:
        assert self.result is not None
        assert outcome.levels is not None
        source = outcome.run.source
        labels = rearrange(self.result.data, source.placed_axes, "TZYX")
        first = current(self._viewer, source, "T")["T"].start * source.layout.slabs
        for index in range(first, first + source.layout.slabs):
            labels[source.layout.locate(index)] = outcome.levels.frame(index, level)
        self.result.refresh()

    def _on_released(self) -> None:
        if self._is_partial:
            assert self.result is not None
            self._results.mark_unedited(self.result)
            self._is_partial = False
            self._on_level(self.slider.level)

    def _on_inputs(self) -> None:
        self.tiles.withdraw()
        self._on_superpixels()
        if self._outcome is None or not self.inputs.workspace.holds(self._outcome.run.source.image):
            for form in self.forms.values():
                form.take_back()  # The slider's value was chosen for another image.


def _first_line(method: StepKind) -> str:
    return (method.function.__doc__ or "").partition("\n")[0]
