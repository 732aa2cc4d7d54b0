"""Compiling and running Stan programs with CmdStan's own executables, so that no wrapper is timed."""

import hashlib
import math
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measure import measure
from protocol import CHAINS, Array, Request

PROGRAMS = Path(__file__).resolve().parent / "stan"

# Every optimisation that CmdStan offers. STAN_FLAGS keeps these objects apart from those of an ordinary build.
TUNED = ("STAN_FLAGS=_tuned", "STAN_NO_RANGE_CHECKS=true", "CXXFLAGS_OPTIM=-march=native", "PRECOMPILED_HEADERS=true")
THREADED = ("STAN_THREADS=true", "PRECOMPILED_HEADERS=false")


def executable(request: Request, name: str, options: Sequence[str] = TUNED) -> Path:
    """Compiles `stan/NAME.stan`, unless the cache has it."""
    source = (PROGRAMS / f"{name}.stan").read_text()
    source = re.sub(r"#include (\S+)", lambda include: (PROGRAMS / include[1]).read_text(), source)
    digest = hashlib.sha256(repr((source, options, request.cmdstan)).encode()).hexdigest()[:12]
    target = request.cache / "stan-models" / f"{Path(name).name}_{digest}"
    if not target.exists():
        print(f"  compiling {name}.stan", file=sys.stderr)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.with_suffix(".stan").write_text(source)
        # conda-forge puts CmdStan in PREFIX/bin/cmdstan, beside the compiler that built it.
        tools = request.cmdstan.parent
        compiler = [f"CXX={path}" for path in tools.glob("*-conda-*-g++")]
        stanc = ["STANCFLAGS=--O1"] if options == TUNED else []
        environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        command = ["make", "-C", str(request.cmdstan), *compiler, *stanc, *options, str(target)]
        made = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if made.returncode != 0:
            raise RuntimeError(f"cannot compile {name}.stan:\n{made.stderr[-4000:]}")
    return target


@dataclass
class Sampled:
    """Four chains. Each is charged its CPU time, or the time that it reports for warm-up and sampling if less."""

    cpu_seconds: float
    columns: list[str]
    values: Array

    def get(self, name: str) -> Array:
        """One variable, as chains x draws, and then its elements in column-major order if it has any."""
        if name in self.columns:
            return self.values[..., self.columns.index(name)]
        return self.values[..., [column.partition(".")[0] == name for column in self.columns]]


def sample(
    request: Request, program: Path, data: Path, seed: int, limit: float, options: Sequence[str] = (), keep: bool = True
) -> Sampled | None:
    """Default NUTS, apart from `options`. `None` if a chain needs more than its share of `limit` CPU seconds a thread.

    Unless `keep`, the run ends with its warm-up, and that is what it returns.
    """
    length = request.iterations(1000)
    lengths = [f"num_warmup={length}", *([f"num_samples={length}"] if keep else ["num_samples=0", "save_warmup=1"])]
    limited = ["sh", "-c", f'ulimit -t {math.ceil(limit * request.threads / CHAINS)} && exec "$@"', "sh"]
    stopped = threading.Event()

    def chain(number: int) -> tuple[list[str], float] | None:
        if stopped.is_set():
            return None
        output = request.scratch / f"chain-{number}.csv"
        files = ["data", f"file={data}", "output", f"file={output}", "refresh=0"]
        method = ["sample", *lengths, *options]
        finished = measure([*limited, program, f"id={number}", *method, "random", f"seed={seed}", *files])
        if finished.status == 0:
            return output.read_text().splitlines(), finished.cpu_seconds
        if -finished.status not in (signal.SIGXCPU, signal.SIGKILL):
            raise RuntimeError(f"{program.name} failed:\n{finished.output[-2000:]}")
        stopped.set()
        return None

    with ThreadPoolExecutor(request.threads) as pool:
        chains = [finished for finished in pool.map(chain, range(1, CHAINS + 1)) if finished]
    if len(chains) < CHAINS:
        return None
    reported = [float(line.split()[1]) for lines, _ in chains for line in lines if "seconds (Total)" in line]
    cpu_seconds = sum(min(seconds, cpu) for seconds, (_, cpu) in zip(reported, chains, strict=True))
    tables = [[line for line in lines if not line.startswith("#")] for lines, _ in chains]
    values = np.stack([np.loadtxt(table[1:], delimiter=",") for table in tables])
    return Sampled(cpu_seconds, tables[0][0].split(","), values)


def variational(request: Request, program: Path, data: Path, options: Sequence[str], seed: int) -> tuple[float, float]:
    """Mean-field ADVI: the seconds of the whole process, and the last ELBO that it printed."""
    output = request.scratch / "variational.csv"
    files = ["data", f"file={data}", "output", f"file={output}"]
    finished = measure([program, "variational", *options, "random", f"seed={seed}", *files])
    output.unlink(missing_ok=True)
    elbos = re.findall(r"^ *\d+ +(-\d[\d.e+]*) +[\d.]+ +[\d.]+", finished.output, flags=re.MULTILINE)
    if finished.status != 0 or not elbos:
        raise RuntimeError(f"{program.name} failed:\n{finished.output[-2000:]}")
    return finished.seconds, float(elbos[-1])
