"""Time whole commands, and how time and memory grow with a take's length. Unix only.

.venv/bin/python benchmarks/commands.py
"""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import ritornello

THEME = Path(__file__).parents[1] / "assets/themes/greensleeves.abc"


def seconds(*arguments: object) -> float:
    began = time.perf_counter()
    command = [str(part) for part in (Path(sys.executable).with_name("ritornello"), *arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def milliseconds_a_note(bars: int, seed: int) -> float:
    began = time.perf_counter()
    takes = ritornello.compose("pop", bars=bars, seed=seed)
    return 1000 * (time.perf_counter() - began) / sum(len(take.piece.notes) for take in takes)


if __name__ == "__main__":
    with TemporaryDirectory() as out:
        styles = ritornello.STYLES[::2]
        for name, times in {
            "--help": [seconds("--help") for _ in range(5)],
            "inspect": [seconds("inspect", THEME) for _ in range(5)],
            "compose": [
                seconds("compose", "--style", s, "--seed", 7, "--out", out) for s in styles
            ],
        }.items():
            print(f"{name}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")
    milliseconds_a_note(20, 0)
    short = statistics.mean(milliseconds_a_note(32, seed) for seed in range(3))
    long, peak = milliseconds_a_note(512, 0), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"A note takes {short:.2f} ms in 32 bars and {long:.2f} ms in 512, in {peak / 1e6:.2f} GB"
    )
