"""Time every feature through every interface, on a small and a large piece of music21's corpus.

.venv/bin/python benchmarks/features.py

Python, the server and the page are already running; the command line starts afresh each time.
"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from music21 import corpus
from playwright.sync_api import Page, sync_playwright
from served import Visitor, cards_in, served
from timing import timed

import ritornello
from core.models.shipped import STYLE_MODELS, VARIATION_MODELS
from core.music.write import to_midi

WORKS = {"small": "bach/bwv66.6", "large": "mozart/k155/movement1"}
BARS = {"small": 16, "large": 128}
EXPORTS = {"wav": "WAV", "mp3": "MP3", "musicxml": "Score (MusicXML)"}


class Job(NamedTuple):
    command: str
    file: Path | None = None
    options: dict[str, Any] = {}  # noqa: RUF012
    export: str | None = None


def jobs(size: str, folder: Path) -> dict[str, Job]:
    """Writing is timed for one take, and an export together with one bar's redoing."""
    score, midi, abc = (
        Path(str(corpus.getWork(WORKS[size]))),
        folder / f"{size}.mid",
        folder / f"{size}.abc",
    )
    midi.write_bytes(to_midi(ritornello.read(score).piece))
    bars = "CDEF GABc | cBAG FEDC | E2G2 c2e2 | d4 G4 |\n" * (BARS[size] // 4)
    abc.write_text(f"X:1\nM:4/4\nL:1/8\nK:C\n{bars}")
    return {
        "Read MIDI": Job("inspect", midi),
        "Read MusicXML": Job("inspect", score),
        "Read ABC": Job("inspect", abc),
        "Compose": Job("compose", None, {"style": "calm", "bars": BARS[size]}),
        "Vary": Job("vary", midi),
        "Restyle": Job("vary", midi, {"style": "sad"}),
        "Redo two bars": Job("redo", midi, {"bars": "3-4"}),
        **{f"Export {kind}": Job("redo", midi, {"bars": "3"}, kind) for kind in EXPORTS},
        **{
            m: Job("compose", None, {"style": "calm", "bars": BARS[size], "model": m})
            for m in STYLE_MODELS
        },
        **{m: Job("vary", midi, {"model": m}) for m in VARIATION_MODELS},
    }


def in_python(job: Job) -> float:
    def work() -> None:
        call = partial(getattr(ritornello, job.command), *filter(None, [job.file]))
        if job.command == "inspect":
            call()
            return
        (take,) = call(**job.options, takes=1, seed=1)
        if job.export:
            take.score() if job.export == "musicxml" else take.audio(job.export)

    return timed(work)


def on_the_command_line(job: Job, folder: Path) -> float:
    options = job.options | {"takes": 1, "seed": 1, "out": folder / "takes"}
    options["audio"] = job.export if job.export in ("wav", "mp3") else "none"
    words = [f"--{name}={value}" for name, value in options.items()] + ["--score"] * (
        job.export == "musicxml"
    )
    command = [sys.executable, "-m", "ritornello", job.command, *map(str, filter(None, [job.file]))]
    return timed(
        partial(
            subprocess.run,
            command + words * (job.command != "inspect"),
            check=True,
            capture_output=True,
        )
    )


def over_http(job: Job, visitor: Visitor) -> float:
    def work() -> None:
        source = None
        if job.file:
            source = visitor.post("/workspace/themes?name=a", content=job.file.read_bytes()).json()[
                "id"
            ]
        if job.command != "inspect":
            (take,) = cards_in(
                list(visitor.write(source, command=job.command, takes=1, seed=1, **job.options))
            )
            if job.export:
                wanted = {"ids": [take["id"]], "formats": [job.export]}
                visitor.post("/workspace/exports", json=wanted).raise_for_status()

    return timed(work)


def in_the_browser(job: Job, page: Page) -> float:
    """From the drop or the click, in an empty workspace."""

    def drop() -> None:
        page.locator("#theme-file").set_input_files(str(job.file))
        page.get_by_role("button", name="Play theme").wait_for()

    def write() -> None:
        page.locator("#go").click()
        page.get_by_role("button", name="Star take 1", disabled=False).wait_for()
        if job.export:
            with page.expect_download():
                page.get_by_role("button", name="Export", exact=True).click()
                page.locator("#export-menu").get_by_role("button", name=EXPORTS[job.export]).click()

    seconds = timed(drop) if job.file else 0
    if job.command == "inspect":
        return seconds
    if job.command == "redo":
        page.locator("#command").select_option("redo")
    for name, value in (job.options | {"takes": 1, "seed": 1}).items():
        if name == "style":
            page.get_by_role("radio", name=str(value).capitalize()).check()
            continue
        field = page.locator(f"#desk [name={name}]:not([data-for][hidden] *)")
        field.evaluate("field => field.closest('details')?.setAttribute('open', '')")
        field.select_option(str(value)) if name == "model" else field.fill(str(value))
    return seconds + timed(write)


if __name__ == "__main__":
    with served() as server, Visitor(server) as visitor, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tables = [jobs(size, server.folder) for size in WORKS]
        print("| Feature | Python | HTTP | Browser | Command line |")
        for name in sys.argv[1:] or tables[0]:
            both, columns = [table[name] for table in tables], list[list[float]]()
            in_python(both[0]), over_http(both[0], visitor)  # the first call loads its libraries
            columns += (
                [in_python(job) for job in both],
                [over_http(job, visitor) for job in both],
                [],
            )
            for job in both:
                with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
                    page.goto(server.url, wait_until="networkidle")
                    columns[2].append(in_the_browser(job, page))
            columns.append([on_the_command_line(job, server.folder) for job in both])
            cells = (" / ".join(f"{seconds:.2f}" for seconds in column) for column in columns)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
