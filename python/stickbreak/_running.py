"""How a call into the library runs: on how many threads, and with what sign of progress."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

# A fit that is over sooner than this many seconds shows no bar unless one was asked for.
_PATIENCE = 1.0
_BAR_WIDTH = 30


class Runner(NamedTuple):
    """The number of threads, with 0 for every core, and what to call with the stage and its steps done and planned."""

    threads: int = 0
    on_progress: Callable[[str, int, int], None] | None = None


def threads_for(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for."""
    if n_jobs is None:
        # joblib and Spark set this in their workers, so that those do not each take every core.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return int(limit) if limit.isdecimal() else 0
    if n_jobs < 0:
        from joblib import cpu_count

        return max(cpu_count() + 1 + int(n_jobs), 1)
    return int(n_jobs)


class _Bar:
    """One line on standard error. Terminals and notebooks both rewrite a line after a carriage return."""

    def __init__(self, delay: float) -> None:
        self._started, self._delay, self._width = time.monotonic(), delay, 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        seconds = time.monotonic() - self._started
        if seconds >= self._delay:
            filled = "#" * (_BAR_WIDTH * min(done, total) // max(total, 1))
            steps = f" [{filled:{_BAR_WIDTH}}] {done}/{total}" if total else ""
            self.show(f"{stage or 'preparing'}{steps} {seconds:.0f} s")

    def show(self, line: str) -> None:
        if line or self._width:
            print(f"\r{line:{self._width}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self._width = len(line)


def _is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel"))


@contextmanager
def watching(threads: int, progress: bool | None) -> Iterator[Runner]:
    """A runner that shows a bar if `progress` is true, or if it is None and someone is waiting for a long fit."""
    if not (_is_watched() if progress is None else progress):
        yield Runner(threads)
        return
    bar = _Bar(delay=0.0 if progress else _PATIENCE)
    try:
        yield Runner(threads, bar)
    finally:
        bar.show("")
