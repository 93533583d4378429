"""The rules that keep the core light and numba's cache sound."""

import ast
import dis
import importlib
import inspect
import json
import subprocess
import sys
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

# Each part may import itself and the parts of lower rows. "__init__" is the public API.
LAYERS = [
    {"__main__"},
    {"demo", "cli"},
    {"widgets"},
    {"batch"},
    {"samples"},
    {"__init__"},
    {"files"},
    {"clouds", "methods", "metrics"},
    {"algorithms"},
]
HEIGHT = {part: height for height, row in enumerate(reversed(LAYERS)) for part in row}
GUI = {"napari", "magicgui", "superqt", "qtpy", "PySide6", "PyQt5", "PyQt6", "vispy"}


def part_of(name):
    """The part that a dotted name is in. The public functions belong to "__init__"."""
    part = [*name.split("."), "__init__"][1]
    return part if (SOURCE / part).is_dir() or (SOURCE / f"{part}.py").exists() else "__init__"


def imports_of(name):
    """The full names of all that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(FILES[name].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def is_core(name):
    """Whether the public functions can load it. Of the files, they use only the reader."""
    if part_of(name) == "files":
        return ".files.images" in name
    return HEIGHT[part_of(name)] <= HEIGHT["__init__"]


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


def test_every_part_has_a_layer():
    assert {part_of(name) for name in FILES} <= HEIGHT.keys()


@pytest.mark.parametrize("name", FILES)
def test_imports_run_one_way(name):
    own = part_of(name)
    used = {part_of(other) for other in imports_of(name) if other.split(".")[0] == PACKAGE}
    assert [part for part in used - {own} if HEIGHT[part] >= HEIGHT[own]] == []


def test_the_core_never_imports_a_gui_or_dask():
    heavy = [
        (name, other)
        for name in filter(is_core, FILES)
        for other in imports_of(name)
        if other.split(".")[0] in GUI | {"dask"}
    ]
    assert heavy == []


def test_a_first_result_loads_no_gui_or_dask():
    loaded = in_new_process("""
import json, sys
import numpy as np
import napari_gestalt
napari_gestalt.superpixels(np.random.default_rng(0).random((40, 50)), count=12)
print(json.dumps(list(sys.modules)))
""")
    assert PACKAGE in loaded
    assert {name.split(".")[0] for name in loaded} & (GUI | {"dask"}) == set()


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
