"""The gestalt command: a huge image, seams, many files, a plate, help, and a killed worker."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import psutil
import tifffile
import zarr

import napari_gestalt as gestalt
from napari_gestalt.batch.job import Request
from napari_gestalt.batch.plan import plan
from napari_gestalt.batch.resume import stamp_of
from napari_gestalt.files.labels import read_labels
from napari_gestalt.metrics import object_f1
from napari_gestalt.tiles.tiled_stack import segment_in_tiles
from napari_gestalt.workflow.settings import Settings

from . import harness, scenes

COMMAND = [sys.executable, "-m", "napari_gestalt"]
MOSAIC, FIELD, SMALL_FIELD = 4096, 512, 128


def command(*arguments: object, cores: int | None = None, kill: bool = False) -> tuple[float, int]:
    """The seconds that the command takes, and the peak memory of all its processes."""
    own, peak = psutil.Process(), 0
    if cores:
        every = own.cpu_affinity()
        own.cpu_affinity(every[:cores])
    start = time.perf_counter()
    process = psutil.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE)
    if cores:
        own.cpu_affinity(every)
    if kill:
        process.stdout.readline()
        process.children(recursive=True)[-1].kill()
    while True:
        try:
            process.communicate(timeout=0.1)
            break
        except subprocess.TimeoutExpired:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def ome_group(path: Path, **ome: object) -> zarr.Group:
    return zarr.create_group(path, attributes={"ome": {"version": "0.5", **ome}})


def image_group(path: Path) -> zarr.Group:
    axes = [{"name": name, "type": "space"} for name in "yx"]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1]}]}
    return ome_group(path, multiscales=[{"axes": axes, "datasets": [level]}])


def huge(image: np.ndarray, folder: Path, side: int) -> list[list[str]]:
    group = image_group(folder / "huge.ome.zarr")
    array = group.create_array("0", shape=(side, side), chunks=(1024, 1024), dtype=image.dtype)
    for top, left in np.ndindex(-(-side // MOSAIC), -(-side // MOSAIC)):
        top, left = top * MOSAIC, left * MOSAIC
        array[top : top + MOSAIC, left : left + MOSAIC] = image[: side - top, : side - left]
    whole = harness.side_by_side({"": lambda: gestalt.dbscan(image)})[""].seconds
    seconds, peak = command("dbscan", folder / "huge.ome.zarr", "-o", folder / "huge", "--tiled")
    count = read_labels(folder / "huge/huge.labels.ome.zarr").data.max().compute()
    rate = side**2 / seconds / (image.size / whole)
    return [
        [f"{side:,}², {count:,} nuclei: peak memory", f"{peak / 1e9:.2f} GB", "under 2 GB"],
        [f"rate against {MOSAIC:,}² in memory ({seconds:.0f} s)", f"{rate:.2f}", "0.5"],
    ]


def seams(image: np.ndarray, folder: Path) -> list[list[str]]:
    lazy = segment_in_tiles("dbscan", da.from_array(image, 1024), {}, folder, window=1100**2)
    tiled, whole = lazy.compute(), gestalt.dbscan(image)

    def on_edges(labels: np.ndarray) -> int:
        edges = [np.cumsum(lengths[:-1]) for lengths in lazy.chunks]
        return sum(
            np.count_nonzero(labels.take(at, axis) != labels.take(at - 1, axis))
            for axis, at in enumerate(edges)
        )

    return [
        [f"{lazy.npartitions} tiles against whole: F1", f"{object_f1(tiled, whole):.4f}", "0.99"],
        ["borders on tile edges, tiled / whole", f"{on_edges(tiled) / on_edges(whole):.3f}", "1"],
    ]


def many(image: np.ndarray, folder: Path, count: int) -> list[list[str]]:
    (plate := folder / "plate").mkdir()
    corners = np.random.default_rng(0).integers(0, MOSAIC - FIELD, (count, 2))
    for number, (top, left) in enumerate(corners):
        tifffile.imwrite(plate / f"{number}.tif", image[top : top + FIELD, left : left + FIELD])
    command("dbscan", plate, "-o", folder / "killed", cores=2, kill=True)
    one, two = (command("dbscan", plate, "-o", folder / str(n), cores=n)[0] for n in (1, 2))
    same = sum(
        np.array_equal(tifffile.imread(path), tifffile.imread(folder / "killed" / path.name))
        for path in (folder / "1").iterdir()
    )
    return [
        [f"{count} of {FIELD}² on two cores ({two:.1f} s) and one", f"{one / two:.2f}x", "1.7x"],
        ["the same after a worker is killed", f"{same} of {count}", "all"],
        ["gestalt --help", f"{min(command('--help')[0] for _ in range(3)):.2f} s", "0.5 s"],
    ]


def wells(image: np.ndarray, folder: Path, fields: int) -> list[list[str]]:
    """A plate of 96 wells with `fields` in each, against the same pixels as TIFFs."""
    store, tiffs = folder / f"{fields}.ome.zarr", folder / f"{fields} tiffs"
    paths = [f"{row}/{column}" for row in "ABCDEFGH" for column in range(1, 13)]
    ome_group(store, plate={"wells": [{"path": path} for path in paths]})
    tiffs.mkdir()
    random = np.random.default_rng(0)
    for row in "ABCDEFGH":
        zarr.create_group(store / row)
    for path in paths:
        ome_group(store / path, well={"images": [{"path": str(it)} for it in range(fields)]})
        for field in range(fields):
            top, left = random.integers(0, MOSAIC - SMALL_FIELD, 2)
            pixels = image[top : top + SMALL_FIELD, left : left + SMALL_FIELD]
            image_group(store / path / str(field)).create_array("0", data=pixels)
            tifffile.imwrite(tiffs / f"{path.replace('/', '')}_{field}.tif", pixels)

    def seconds(source: Path) -> list[float]:
        output, start = source.with_name(f"out {source.stem}"), time.perf_counter()
        plan([source], output, Request(Settings("dbscan")))
        planned = time.perf_counter()
        for each in [store] if source == store else tiffs.iterdir():
            stamp_of(each)
        stamping = time.perf_counter() - planned
        runs = [command("dbscan", source, "-o", output)[0] for _ in range(2)]
        return [*runs, planned - start, stamping]

    steps = "run", "run again", "planning", "stamping, within that"
    return [
        [f"{96 * fields} fields, plate / TIFFs: {step}", f"{ours:.2f} / {plain:.2f} s", "linear"]
        for step, ours, plain in zip(steps, seconds(store), seconds(tiffs), strict=True)
    ]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--side", type=int, default=20_000, help="the huge image's width")
    parser.add_argument("--plates", action="store_true", help="measure only the plates")
    arguments = parser.parse_args()
    harness.print_machine("dask", "zarr", "tifffile")
    image, _ = scenes.nuclei_mosaic(arguments.data, MOSAIC)
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = wells(image, folder, 1) + wells(image, folder, 10)
        if not arguments.plates:
            rows += seams(image, folder) + huge(image, folder, arguments.side)
            rows += many(image, folder, arguments.limit or 200)
    harness.print_table(["dbscan", "measured", "target"], rows)


if __name__ == "__main__":
    main()
