"""How `cargo xtask compare` talks to the scripts here: a JSON request as the argument, and a JSON file in reply."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
CHAINS = 4


@dataclass
class Request:
    """What every job is told, and in `job` what only one is."""

    cache: Path
    scratch: Path
    cmdstan: Path
    threads: int
    quick: bool
    job: dict[str, Any]

    def iterations(self, usual: int) -> int:
        """The length of a run, cut short when the job is only being tried out."""
        return min(usual, 30) if self.quick else usual


@dataclass
class Run:
    """One run of one rival. If it was stopped, `seconds` is its time limit."""

    case: str
    program: str
    seconds: float
    stopped: bool = False
    figures: dict[str, float] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    draws: str | None = None

    def with_draws(self, request: Request, quantities: Mapping[str, Array]) -> "Run":
        """Saves scalars and vectors, each with chains and draws as its first axes, for stickbreak's diagnostics."""
        for name, values in quantities.items():
            self.names += [name] if values.ndim == 2 else [f"{name}[{i + 1}]" for i in range(values.shape[2])]
        with tempfile.NamedTemporaryFile(dir=request.scratch, suffix=".npy", delete=False) as file:
            np.save(file, np.concatenate([np.atleast_3d(values) for values in quantities.values()], axis=2))
        self.draws = file.name
        return self


def serve(job: Callable[[Request], Iterable[Run]], packages: Iterable[str]) -> None:
    """Answers the request on the command line, and names the versions of `packages`."""
    fields = json.loads(sys.argv[1])
    request = Request(**fields | {name: Path(fields[name]) for name in ("cache", "scratch", "cmdstan")})
    runs = []
    for run in job(request):
        outcome = "stopped after" if run.stopped else "took"
        print(f"  {run.case}: {run.program} {outcome} {run.seconds:.3g} s", file=sys.stderr)
        runs.append(asdict(run))
    reply = {"versions": [f"{package} {version(package)}" for package in packages], "runs": runs}
    (request.scratch / "reply.json").write_text(json.dumps(reply))
