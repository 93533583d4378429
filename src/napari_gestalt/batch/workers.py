"""Jobs on local processes or on a cluster, either of which may lose a worker."""

import multiprocessing
import os
import signal
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait
from typing import Any

import numba

from ..core.axes import Layout
from ..core.kernels import thread_count
from ..tiles.to_zarr import remove_scratch
from ..workflow.memory import needed_bytes, usable_bytes
from .job import FileJob, FileOutcome
from .outputs import run_job

OnShare = Callable[[str, float], None]

_ALONE = 2**25  # An image with more values keeps the cores busy, and needs the memory, by itself.
_BRIEF = 2**22  # One image of no more values is not worth the start of another process.
_MOST_PROCESSES = 60 if sys.platform == "win32" else sys.maxsize  # It waits on 63 handles at most.
_TRIES = 2
_NEWS_SECONDS = 0.2
_DIED = "The process that worked on it died each time, perhaps for lack of memory."


def run_jobs(
    jobs: Sequence[FileJob],
    on_share: OnShare,
    most: int | None = None,
    scheduler: str | None = None,
) -> Iterator[FileOutcome]:
    """Each job's outcome as it ends. `on_share` hears a job's name and how much of it is done."""
    if scheduler is not None:
        yield from _on_cluster(jobs, on_share, scheduler)
    elif len(jobs) == 1 and jobs[0].size <= _BRIEF and not (jobs[0].is_tiled or jobs[0].is_voter):
        # Never a voter: workers are forked after it, and would inherit this one's thread pools.
        yield run_job(jobs[0], partial(on_share, jobs[0].name))
    else:
        shared = [it for it in jobs if it.size <= _ALONE]
        yield from _on_processes(shared, on_share, min(most or thread_count(), _room_for(shared)))
        yield from _on_processes([it for it in jobs if it.size > _ALONE], on_share, 1)


def _room_for(jobs: Sequence[FileJob]) -> int:
    """How many jobs fit in memory at once, taking each as a grey frame of the largest size."""
    needs = [
        needed_bytes(
            Layout("YX", (1, it.size or 1)), it.request.settings.method, has_model=_has_model(it)
        )
        for it in jobs
    ]
    return max(usable_bytes() // max(needs, default=1), 1)


def _has_model(job: FileJob) -> bool:
    return job.request.settings.model is not None


class _Worker:
    """A process with one job at a time, so that it is known which job a death cut short."""

    def __init__(self, context: Any, threads: int) -> None:
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, threads), daemon=True)
        self.process.start()
        far_end.close()

    def give(self, job: FileJob) -> None:
        self.job = job
        with suppress(OSError):  # Its death shows when the pipe is read.
            self.pipe.send(job)

    def stop(self) -> None:
        self.process.terminate()
        self.process.join(2)
        self.process.kill()
        self.process.join()
        self.pipe.close()
        remove_scratch(self.job.labels)


def _on_processes(jobs: Sequence[FileJob], on_share: OnShare, most: int) -> Iterator[FileOutcome]:
    count = min(most, len(jobs), _MOST_PROCESSES)
    # Forking starts a worker sooner, but is unsafe once dask or PyTorch has started threads.
    is_threaded = any(it.is_tiled or _has_model(it) for it in jobs)
    context = multiprocessing.get_context("spawn" if is_threaded else None)
    waiting, deaths = deque(jobs), Counter[str]()
    busy: dict[Any, _Worker] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                worker = _Worker(context, max(thread_count() // count, 1))
                worker.give(waiting.popleft())
                busy[worker.pipe] = worker
            for pipe in wait(list(busy)):
                worker, job = busy[pipe], busy[pipe].job
                try:
                    news = worker.pipe.recv()
                except (EOFError, OSError):
                    busy.pop(pipe).stop()
                    deaths[job.name] += 1
                    if deaths[job.name] < _TRIES:
                        waiting.append(job)
                    else:
                        yield FileOutcome(job.name, "failed", _DIED)
                    continue
                if not isinstance(news, FileOutcome):
                    on_share(job.name, news)
                    continue
                if waiting:
                    worker.give(waiting.popleft())
                else:
                    busy.pop(pipe).stop()
                yield news
    finally:
        for worker in busy.values():
            worker.stop()


def _serve(pipe: Any, threads: int) -> None:
    # Ctrl+C is the parent's to handle. It ends its workers in a way that lets them tidy up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Not through the environment: in a fork of a process that used its threads, numba refuses.
    numba.config.NUMBA_NUM_THREADS = threads
    # PyTorch reads these as it loads, and would otherwise take every core in each worker.
    os.environ.update(OMP_NUM_THREADS=str(threads), MKL_NUM_THREADS=str(threads))
    parent, last_news = multiprocessing.parent_process(), time.monotonic()
    assert parent is not None

    def tell(share: float) -> None:
        nonlocal last_news
        if time.monotonic() > last_news + _NEWS_SECONDS:
            if not parent.is_alive():
                sys.exit()
            last_news = time.monotonic()
            pipe.send(share)

    with suppress(EOFError, BrokenPipeError):
        while parent.sentinel not in wait([pipe, parent.sentinel]):
            pipe.send(run_job(pipe.recv(), tell))


def _on_cluster(jobs: Sequence[FileJob], on_share: OnShare, address: str) -> Iterator[FileOutcome]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise ConnectionError("A cluster needs dask.distributed: pip install distributed") from None
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"No scheduler answers at {address}: {error}") from None
    with client:
        whole = {client.submit(run_job, it, pure=False): it for it in jobs if not it.is_tiled}
        for future in as_completed(whole):
            try:
                yield future.result()
            except KilledWorker:
                yield FileOutcome(whole[future].name, "failed", _DIED)
            except Exception as error:
                yield FileOutcome.failure(whole[future].name, error)
            future.release()  # Or dask reruns it if its worker is lost.
        # Tiled jobs run here, and send their tiles to the cluster.
        for job in jobs:
            if job.is_tiled:
                yield run_job(job, partial(on_share, job.name))
