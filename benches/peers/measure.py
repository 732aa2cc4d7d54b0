"""Runs a command, and measures its wall time, CPU time and peak memory. As a script, it prints them as JSON."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass


@dataclass
class Finished:
    """A command that has ended. `status` is negative if a signal ended it."""

    status: int
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def measure(command: Sequence[object]) -> Finished:
    """The command's peak memory is never less than this process's."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        text = output.read().decode(errors="replace")
        return Finished(process.returncode, seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, text)


if __name__ == "__main__":
    print(json.dumps(asdict(measure(sys.argv[1:]))))
