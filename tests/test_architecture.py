"""The rules that keep the core light and numba's cache sound."""

import ast
import dis
import importlib
import inspect
import json
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest
from numba.extending import is_jitted

import napari_gestalt

PACKAGE = "napari_gestalt"
SOURCE = Path(napari_gestalt.__file__).parent
FILES = {
    ".".join([PACKAGE, *path.relative_to(SOURCE).with_suffix("").parts]): path
    for path in sorted(SOURCE.rglob("*.py"))
}
MODULES = [name.removesuffix(".__init__") for name in FILES]

# Each part may import itself and the parts before it.
PARTS = """
    core metrics clouds samples files
    algorithms algorithms.pixels algorithms.clustering algorithms.regions algorithms.merging
    algorithms.graphs algorithms.cuts algorithms.objects
    learning pipeline methods analysis __init__ workflow tiles batch
    layers state state.editing widgets.controls widgets.annotate widgets demo cli __main__
""".split()  # noqa: SIM905
QT = {"magicgui", "superqt", "pyqtgraph", "qtpy", "PySide6", "PyQt5", "PyQt6"}
GUI = QT | {"napari", "vispy"}
LEARNING = {"torch", "transformers", "huggingface_hub", "safetensors"}
MOST_MODULES = 16


def part_of(name):
    """The folder or module that a dotted name is in. The public functions belong to "__init__"."""
    words = name.split(".")[1:]
    return next((it for it in (".".join(words[:2]), *words[:1]) if it in PARTS), "__init__")


def before(part):
    return [name for name in FILES if PARTS.index(part_of(name)) < PARTS.index(part)]


def imports_of(name):
    """The full names of all that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(FILES[name].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def globals_used(code, namespace):
    """The global objects that code names, directly or as attributes of a module."""
    value = None
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            value = namespace.get(step.argval)
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and inspect.ismodule(value):
            value = vars(value).get(step.argval)
        else:
            value = None
        yield value
    for inner in filter(inspect.iscode, code.co_consts):
        yield from globals_used(inner, namespace)


def in_new_process(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_every_part_is_listed_and_small():
    assert [name for name in FILES if part_of(name) == "__init__"] == [f"{PACKAGE}.__init__"]
    sizes = Counter(path.parent for path in FILES.values() if path.stem != "__init__")
    assert [folder for folder, size in sizes.items() if size > MOST_MODULES] == []


def test_imports_run_one_way():
    against = [
        (name, other)
        for name in FILES
        for other in imports_of(name)
        if other.startswith(f"{PACKAGE}.")
        and PARTS.index(part_of(other)) > PARTS.index(part_of(name))
    ]
    assert against == []


@pytest.mark.parametrize(
    ("first", "libraries"), [("widgets.controls", QT), ("layers", GUI), ("tiles", {"dask"})]
)
def test_heavy_libraries_start_at_one_part(first, libraries):
    heavy = [
        (name, other)
        for name in before(first)
        for other in imports_of(name)
        if other.split(".")[0] in libraries
    ]
    # Labels are written with dask, where they come as a dask array.
    assert [
        it
        for it in heavy
        if not it[0].startswith((f"{PACKAGE}.files.labels", f"{PACKAGE}.files.pyramid"))
    ] == []


def test_only_learning_imports_its_extra():
    users = {
        part_of(name) for name in FILES for it in imports_of(name) if it.split(".")[0] in LEARNING
    }
    assert users == {"learning"}


def test_results_and_help_load_no_gui_dask_or_torch():
    loaded = in_new_process("""
import contextlib, io, json, sys
import numpy as np
import napari_gestalt
from napari_gestalt.cli import main
image = np.random.default_rng(0).random((40, 50))
napari_gestalt.superpixels(image, count=12)
napari_gestalt.dbscan(image)
with contextlib.redirect_stdout(io.StringIO()):
    main(["--help"], standalone_mode=False)
print(json.dumps(list(sys.modules)))
""")
    assert PACKAGE in loaded
    assert {name.split(".")[0] for name in loaded} & (GUI | LEARNING | {"dask"}) == set()


def test_no_kernel_calls_a_kernel_of_another_module():
    kernels = {
        value.py_func
        for name in MODULES
        for value in vars(importlib.import_module(name)).values()
        if is_jitted(value)
    }
    crossings = [
        f"{caller.__module__}.{caller.__name__} calls {callee.__module__}.{callee.__name__}"
        for caller in kernels
        for callee in globals_used(caller.__code__, caller.__globals__)
        if is_jitted(callee) and callee.__module__ != caller.__module__
    ]
    assert kernels
    assert crossings == []


def test_importing_compiles_nothing_and_no_kernel_is_parallel():
    kernels = in_new_process(f"""
import importlib, json
from numba.extending import is_jitted
modules = [importlib.import_module(name) for name in {MODULES}]
print(json.dumps([
    [value.__name__, len(value.signatures), bool(value.targetoptions.get("parallel"))]
    for module in modules for value in vars(module).values() if is_jitted(value)
]))
""")
    assert kernels
    assert [name for name, compiled, _ in kernels if compiled] == []
    assert [name for name, _, parallel in kernels if parallel] == []
