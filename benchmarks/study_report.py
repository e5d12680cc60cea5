"""Time `study report` on 100,000 simulated ratings, of which a tenth of listeners are excluded.

    .venv/bin/python benchmarks/study_report.py

The pilot is kept in RITORNELLO_HOME, if that is set, so that a second run need not repeat it.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from study_fixture import variation_study

from webapp.study.pilot import run_pilot
from webapp.study.store import open_store

NAME, LISTENERS = "benchmark", 1000


def measure(folder: Path) -> None:
    os.environ.setdefault("RITORNELLO_HOME", str(folder))
    store = open_store()
    if not store.find(NAME):
        study = store.launch(NAME, *variation_study(size=100))
        run_pilot(store, study, LISTENERS, effect=0.2, dropouts=0.05, careless=0.05)
    start = time.perf_counter()
    command = ["-m", "ritornello", "study", "report", NAME, "--pilot", "--out", str(folder)]
    subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
    seconds, kilobytes = (
        time.perf_counter() - start,
        resource.getrusage(resource.RUSAGE_CHILDREN)[2],
    )
    ratings = len((folder / "ratings.csv").read_bytes().splitlines()) - 1
    print(f"{ratings:,} ratings: {seconds:.1f} s, and {kilobytes * 1024 / 1e9:.2f} GB at the peak")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measure(Path(scratch))
