"""From folders of images and labels to a model's file."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from ..files.replacing import check_writable
from ..learning.hub import require_extra
from ..learning.model_file import load_model
from ..methods.learn import learn
from ..pipeline.remarks import expectation
from ..pipeline.report import Report
from .examples import UNIT, pair, read_examples, task_of
from .terminal import BAR, printable


def learn_from_files(
    images: Path,
    labels: Path,
    output: Path,
    *,
    task: Any,
    complete: Path | None,
    model: Path | None,
    axes: str | None,
    force: bool,
    **options: Any,
) -> None:
    """Learn, save the model, and say how well it expects to do. `options` go to `learn`."""
    require_extra()
    _check_output(output, force)  # Now, and not only after the work.
    earlier = load_model(model).in_unit(UNIT) if model else None
    examples = pair(images, labels, complete, _remark)
    arguments: dict[str, Any] = read_examples(examples, axes)
    for number, example in enumerate(examples, 1):
        click.echo(printable(f"Image {number}: {example.image}, with {example.labels}"))
    output.parent.mkdir(parents=True, exist_ok=True)
    check_writable(output.parent)

    with (
        tqdm(total=1, bar_format=BAR, disable=None, leave=False, miniters=0) as bar,
        warnings.catch_warnings(action="default", category=UserWarning),
    ):

        def advance(stage: str, share: float) -> None:
            bar.set_postfix_str(stage, refresh=False)
            bar.update(share - bar.n)

        warnings.showwarning = lambda message, *_, **__: _remark(str(message))
        task = task or (earlier.task if earlier else task_of(examples)) or "objects"
        learned = learn(**arguments, task=task, model=earlier, report=Report(advance), **options)
    _check_output(output, force)
    replace(learned, unit=UNIT).save(output)
    click.echo(printable(f"Saved {output}. {expectation(learned.task, learned.expected)}"))


def _check_output(path: Path, force: bool) -> None:
    if path.suffix != ".safetensors":
        raise ValueError(f"A model's name ends in .safetensors, and {path.name} does not.")
    if path.exists() and not force:
        raise ValueError(f"{path} exists: choose another name, or use --force.")


def _remark(text: str) -> None:
    with tqdm.external_write_mode():
        click.echo(printable(text), err=True)
