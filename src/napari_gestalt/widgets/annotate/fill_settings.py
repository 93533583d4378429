"""The options of the Scribble tool, as settings of `propagate`."""

from typing import Any, cast

from ...state.script import layer_source, script_for
from ...workflow.settings import Settings
from ..controls.inputs import InputControls
from ..controls.settings_menu import SettingsMenu
from .buttons import Controls
from .scribbles import Scribbles


def add_settings_menu(controls: Controls, inputs: InputControls, fill: Scribbles) -> SettingsMenu:
    """Have `fill` follow its controls, and put a Settings button below them."""

    def put(settings: Settings) -> None:
        options = inputs.apply(settings)
        controls.solver.value = options["solver"]
        controls.count.setValue(options["superpixel_count"] or 0)

    def script() -> str:
        if fill.strokes is None:
            raise ValueError("Press Scribble first: the script reads its strokes.")
        strokes = f"{layer_source(fill.strokes)}.data"
        return script_for(
            "propagate", inputs.source(), controls.fill_options(), f"scribbles={strokes}"
        )

    for changed in (controls.solver.changed, controls.count.valueChanged):
        changed.connect(lambda _: fill.set_options(**controls.fill_options()))
    menu = SettingsMenu(
        controls.message,
        ["propagate"],
        get=lambda: inputs.settings("propagate", controls.fill_options()),
        put=put,
        script=script,
    )
    cast(Any, controls.fill.layout()).addWidget(menu)
    return menu
