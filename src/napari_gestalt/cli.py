"""The ``gestalt`` command. What is slow to import waits until a subcommand is chosen."""

import atexit
import gc
import inspect
import re
from contextlib import closing
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .core.options import Option, help_of, options_of
from .workflow.steps import STEPS, command_steps

if TYPE_CHECKING:
    from .workflow.settings import Settings


class _Methods(click.Group):
    """Builds a method's subcommand when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*command_steps(), *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("-", "_")
        return _method_command(name) if name in command_steps() else self.commands.get(name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = {name: command.get_short_help_str(60) for name, command in self.commands.items()}
        steps = {name: step.summary for name, step in command_steps().items()}
        with formatter.section("Commands"):
            formatter.write_dl(list((steps | others).items()))


@click.group("gestalt", cls=_Methods, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="napari-gestalt")
def main() -> None:
    """Segment microscope images, or folders of them.

    \b
      gestalt dbscan images/ --output out/
      gestalt run settings.toml plate/ --output out/
      gestalt learn images/ labels/ --output model.safetensors
    """


@cache
def _load_methods() -> None:
    """Import numba and the rest, with the garbage collector off.

    Scanning their objects, on import and again at exit, would take a third of a short run.
    """
    gc.disable()
    try:
        import_module(".batch.workers", __package__)
        gc.freeze()
    finally:
        gc.enable()
    atexit.register(gc.freeze)


def _sizes(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    from .core.units import parse_sizes

    try:
        return None if text is None else parse_sizes(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _shared_parameters() -> list[click.Parameter]:
    def flag(name: str, text: str) -> click.Option:
        return click.Option([name], is_flag=True, help=text)

    return [
        click.Argument(["inputs"], nargs=-1, required=True, type=click.Path(path_type=Path)),
        click.Option(
            ["--output", "-o"],
            required=True,
            type=click.Path(file_okay=False, path_type=Path),
            help="The folder for <stem>.labels.ome.tif.",
        ),
        click.Option(["--axes"], help="Such as ZYX, CYX or TZCYX, in place of the file's axes."),
        click.Option(
            ["--spacing"],
            metavar="[[Z,]Y,]X[UNIT]",
            callback=_sizes,
            help="The pixel size, in place of the file's, such as 2,0.5,0.5 or 650nm. Bare numbers "
            "are µm, and one number is for Y and X. --size is in the same unit.",
        ),
        click.Option(
            ["--per-plane/--no-per-plane"], default=None, help="Segment each plane alone."
        ),
        flag("--csv", "Also write <stem>.measurements.csv."),
        flag("--overlay", "Also write <stem>.overlay.png."),
        flag("--tiled", "Work in tiles and write OME-Zarr, as is done for huge images."),
        flag("--recursive", "Read the folders inside a folder too."),
        flag("--force", "Segment again, and replace even outputs that were edited."),
        click.Option(
            ["--jobs", "-j"],
            type=click.IntRange(min=1),
            help="The most files to work on at once. By default, one for each core.",
        ),
        click.Option(["--scheduler"], metavar="ADDRESS", help="Run on a dask.distributed cluster."),
    ]


class _Setting(click.Option):
    """Its help gives a range in short numbers, where click would spell out 1e15."""

    def get_help_extra(self, ctx: click.Context) -> Any:
        extra = super().get_help_extra(ctx)
        if "range" in extra:
            extra["range"] = re.sub(r"\d+\.0\b", lambda it: f"{float(it[0]):g}", extra["range"])
        return extra


def _parameter(option: Option, text: str) -> click.Option:
    name = option.name.replace("_", "-")
    flags = f"--{name}"
    kind: Any = None
    if option.kind is bool:
        flags += f"/--no-{name}"
    elif option.choices:
        kind = click.Choice(option.choices)
    elif option.is_text:
        kind = click.Path() if option.kind is Path else click.STRING
    else:
        numbers: Any = click.IntRange if option.kind is int else click.FloatRange
        kind = numbers(option.limits.get("min"), option.limits.get("max"))
    metavar = "NUMBER" if option.kind in (int, float) else None
    return _Setting(
        [flags],
        type=kind,
        default=option.default,
        show_default=True,
        multiple=option.is_list,
        metavar=metavar,
        help=text,
    )


def _method_command(name: str) -> click.Command:
    _load_methods()
    from .workflow.settings import Settings

    function = STEPS[name].function
    options, texts = options_of(function), help_of(function)

    def segment(**given: Any) -> None:
        chosen = {key: given.pop(key) for key in options}
        chosen = {key: value for key, value in chosen.items() if value != ()}  # A list not given.
        try:
            settings = Settings(name, chosen)
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        _segment(settings, **given)

    own = [_parameter(option, texts[key]) for key, option in options.items()]
    summary = (inspect.getdoc(function) or "").partition("\n\n")[0]
    return click.Command(name, callback=segment, params=[*own, *_shared_parameters()], help=summary)


@main.command(params=[click.Argument(["settings"], type=Path), *_shared_parameters()])
def run(settings: Path, **given: Any) -> None:
    """Segment with the method and options in a settings file."""
    _load_methods()
    from .workflow.settings import read_settings

    try:
        saved = read_settings(settings)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if saved.method not in command_steps():
        raise click.UsageError(f"{settings.name}: {saved.method} needs more than an image.")
    if not given["spacing"]:
        for remark in saved.remarks:
            click.echo(f"{settings.name}: {remark}", err=True)
    _segment(saved, **given)


_INPUT = click.Path(exists=True, path_type=Path)


@main.command()
@click.argument("images", type=_INPUT)
@click.argument("labels", type=_INPUT)
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The model's file, such as model.safetensors.",
)
@click.option(
    "--task",
    type=click.Choice(["objects", "classes"]),
    help="Whether each label is an object, or a class with 0 for unlabelled. By default "
    "objects, unless --model or the labels' files say otherwise.",
)
@click.option("--complete", type=_INPUT, help="Masks of where every object is labelled.")
@click.option("--model", type=_INPUT, help="An earlier model, to go on from.")
@click.option("--weights", type=_INPUT, help="The encoder's folder, in place of a download.")
@click.option("--steps", type=click.IntRange(min=1), help="Of training. More take longer.")
@click.option("--axes", help="Such as ZYX, CYX or TZCYX, in place of the files' axes.")
@click.option("--force", is_flag=True, help="Replace the output if it exists.")
def learn(**given: Any) -> None:
    """Make a model from a few images and their labels.

    IMAGES and LABELS are two folders, or two files. The labels of a.tif have its name, or one
    such as a_labels.tif, a_masks.png or a.labels.ome.tif.
    """
    from .batch.learning import learn_from_files

    try:
        learn_from_files(**given)
    except (ValueError, OSError, ImportError) as error:
        raise click.ClickException(str(error)) from None
    except KeyboardInterrupt:
        click.echo("Stopped. No model was saved.", err=True)
        raise SystemExit(130) from None


def _segment(
    settings: "Settings",
    inputs: tuple[Path, ...],
    output: Path,
    recursive: bool,
    jobs: int | None,
    scheduler: str | None,
    **given: Any,
) -> None:
    from .batch.acquisitions import with_calibrations
    from .batch.job import Request
    from .batch.plan import plan
    from .batch.terminal import Tally
    from .batch.workers import run_jobs

    changes = {key: given.pop(key) for key in ("axes", "per_plane")}
    try:
        settings = replace(settings, **{k: v for k, v in changes.items() if v is not None})
        if sizes := given.pop("spacing"):
            settings = settings.with_spacing(*sizes)
        todo, refused = plan(inputs, output, Request(settings.loaded(), **given), recursive)
    except (ValueError, OSError, ImportError) as error:
        raise click.UsageError(str(error)) from None

    try:
        with closing(Tally(len(todo), refused)) as tally:
            todo = with_calibrations(
                todo, lambda voters: run_jobs(voters, lambda *_: None, jobs, scheduler)
            )
            for outcome in run_jobs(todo, tally.advance, jobs, scheduler):
                tally.add(outcome)
    except ConnectionError as error:
        raise click.ClickException(str(error)) from None
    except KeyboardInterrupt:
        click.echo("Stopped. Run the same command to go on from here.", err=True)
        raise SystemExit(130) from None
    click.echo(tally.summary())
    if tally.counts["failed"]:
        raise SystemExit(1)
