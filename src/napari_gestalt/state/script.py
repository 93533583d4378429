"""A panel's run as Python, for napari's console. Users' text goes in only through `repr`."""

from collections.abc import Mapping, Sequence
from typing import Any

from napari.layers import Layer

from ..layers.pixel_size import unit_symbol
from ..layers.source import Source


def layer_arguments(*layers: Any, **inputs: Any) -> dict[str, Any]:
    """A method's image, axes, spacing and mask, read from layers as the panels read them.

    It takes an Image layer, a list of layers that are more channels, and a mask layer; and by
    name `level`, `axes`, `spacing`, `per_plane` and a Labels layer of `superpixels`.
    """
    return Source(*layers, **inputs).arguments()


def script_for(method: str, source: Source, options: Mapping[str, Any], *more: str) -> str:
    """A script that sets `labels` to what `method` gives. `more` is source of more arguments."""
    read, unit = source.settings(), unit_symbol(source.unit)
    if (path := options.get("model")) and unit != "px":
        more += (f"model=gestalt.load_model({path!r}).in_unit({unit!r})",)
        options = {**options, "model": None}
    inputs: dict[str, Any] = {"axes": source.layout.axes, "spacing": source.spacing}
    inputs |= {"per_plane": True} if read["per_plane"] else {}
    level = {"level": source.level} if source.image.multiscale else {}
    if len(source.layers) == 1:
        data = layer_source(source.image) + ".data" + "".join(f"[{n}]" for n in level.values())
        return script(method, [data, *more, *_named(inputs)], options)
    image, *channels = map(layer_source, source.images)
    layers = [image, f"[{', '.join(channels)}]"]
    layers += [f"viewer.layers[{read['mask']!r}]"] if read["mask"] is not None else []
    layers += [f"superpixels=viewer.layers[{read[k]!r}]" for k in read.keys() & {"superpixels"}]
    setup = (
        "from napari_gestalt.widgets import layer_arguments\n\n"
        f"inputs = {_call('layer_arguments', [*layers, *_named(inputs | level)])}\n"
    )
    return script(method, [*more, "**inputs"], options, setup)


def script(
    method: str, arguments: Sequence[str], options: Mapping[str, Any], setup: str = "\n"
) -> str:
    """A call of `method` on `arguments`, which are source, with the `options` that are set."""
    given = _named({name: value for name, value in options.items() if value is not None})
    call = _call(f"gestalt.{method}", [*arguments, *given])
    return f"import napari_gestalt as gestalt\n{setup}labels = {call}\n"


def layer_source(layer: Layer) -> str:
    """The source that gives `layer`."""
    return f"viewer.layers[{layer.name!r}]"


def _named(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in values.items()]


def _call(function: str, arguments: Sequence[str]) -> str:
    return f"{function}(\n" + "".join(f"    {each},\n" for each in arguments) + ")"
