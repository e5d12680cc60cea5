"""Time the workspace in Chromium, or put its server under load.

    .venv/bin/python benchmarks/page.py [SEED]
    .venv/bin/python benchmarks/page.py load [REQUESTS]

It reads memory from /proc, so it runs on Linux.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx
import numpy as np
from playwright.sync_api import Page, sync_playwright

from core.music.metre import COMMON_TIME, QUARTER
from core.music.notes import make_notes
from core.music.piece import Piece, Tempo
from core.music.write import to_midi
from ritornello import STYLES

THEME = Path(__file__).parents[1] / "assets/themes/little-waltz.abc"
VISITORS = 30

# Presses the main button, and the first take's as soon as it is enabled. A take sounds when a
# meter on the page's output first moves.
METER = """
const { connect } = AudioNode.prototype;
AudioNode.prototype.connect = function (to) {
  if (to instanceof AudioDestinationNode) {
    const meter = connect.call(this, new AnalyserNode(this.context, { fftSize: 512 }));
    const samples = new Float32Array(512);
    window.sounding = () => meter.getFloatTimeDomainData(samples) ?? Math.max(...samples) > 1e-3;
  }
  return connect.call(this, to);
};
window.until = async (test) => {
  while (!test()) await new Promise((resolve) => setTimeout(resolve, 5));
  return performance.now();
};
"""
WRITE = """async () => {
  await until(() => !window.sounding?.());
  const first = document.querySelectorAll(".tile.take").length + 1;
  const play = (n) => document.querySelector(`[aria-label="Play take ${first + n}"]:enabled`);
  const start = performance.now();
  document.querySelector("#go").click();
  const times = await Promise.all([
    until(() => play(0)).then(() => play(0).click() ?? until(() => window.sounding?.())),
    until(() => [0, 1, 2, 3].every(play)),
    until(() => document.querySelector("#job").hidden),
  ]);
  play(0).click();
  return times.map((time) => (time - start) / 1000);
}"""
FRAMES = """async (step) => {
  const roll = document.querySelector("#roll"), times = [];
  while (times.length < 241) {
    times.push(await new Promise(requestAnimationFrame));
    roll.dispatchEvent(new WheelEvent("wheel", { deltaY: times.length % 120 < 60 ? step : -step }));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}"""
KEEP_ZOOMING = """() => {
  let n = 0;
  setInterval(() => document.querySelector(n++ % 4 < 2 ? "#zoom-in" : "#zoom-out").click(), 100);
}"""


class Running(NamedTuple):
    url: str
    pid: int
    home: Path

    def megabytes(self) -> float:
        """Resident, with its workers."""
        tasks = Path(f"/proc/{self.pid}/task").glob("*/children")
        pids = [self.pid, *(pid for task in tasks for pid in task.read_text().split())]
        status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
        return sum(map(int, re.findall(r"VmRSS:\s*(\d+)", status))) * 1024 / 1e6


@contextmanager
def running() -> Iterator[Running]:
    command = [sys.executable, "-m", "ritornello", "serve"]
    with TemporaryDirectory() as home:
        environment = os.environ | {"RITORNELLO_HOME": home}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as app:
            try:
                assert app.stdout
                yield Running(re.findall(r"http\S+", app.stdout.readline())[0], app.pid, Path(home))
            finally:
                app.terminate()


def time_writing(page: Page, seed: int) -> list[float]:
    page.locator("[name=seed]").fill(str(seed))
    return page.evaluate(WRITE)


def report(name: str, rows: list[list[float]]) -> None:
    stages = ("take 1 sounds", "all four can sound", "all four are finished")
    for stage, times in zip(stages, np.array(rows).T, strict=True):
        print(f"{name}, {stage}: median {np.median(times):.2f} s, worst {times.max():.2f} s")


def time_roll(page: Page) -> None:
    """5,000 notes in 250 bars, playing all the while."""
    rng = np.random.default_rng(0)
    onsets = np.arange(5000) * 4 // 5 * QUARTER // 4
    notes = make_notes(onsets, rng.integers(1, 5, 5000) * 120, 36 + np.arange(5000) * 17 % 60)
    data = to_midi(Piece(notes, (COMMON_TIME,) * 250, (Tempo(0, 120),)))
    file: Any = {"name": "long.mid", "mimeType": "audio/midi", "buffer": data}
    page.locator("#theme-file").set_input_files(file)
    page.get_by_role("button", name="Play theme long").click()
    for name, step in (("scrolling", 40), ("zooming in and out from all of it", 0)):
        if not step:
            page.get_by_role("button", name="Fit the whole piece").click()
            page.evaluate(KEEP_ZOOMING)
        frames = np.array(page.evaluate(FRAMES, step))
        late = (frames > 25).mean()
        print(f"5,000 notes, {name}: {1000 / frames.mean():.0f} frames a second, {late:.0%} late")


def time_page(seed: int) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.add_init_script(METER)
        start = time.perf_counter()
        with running() as app:
            page.goto(app.url)
            page.get_by_role("button", name="Compose").wait_for()
            usable = time.perf_counter() - start
            sounds = usable + page.evaluate(WRITE)[0]
            print(f"From starting: usable in {usable:.1f} s; a take sounds in {sounds:.1f} s")
            page.get_by_text("Takes and seed").click()
            rows = []
            for index, style in enumerate(STYLES):
                page.get_by_role("radio", name=style.capitalize()).check()
                rows.append(time_writing(page, 100 * seed + index))
            report("Composing 16 bars", rows)
            page.locator("#theme-file").set_input_files(THEME)
            page.get_by_role("button", name="Vary").wait_for()
            report("Varying 16 bars", [time_writing(page, 100 * seed + n) for n in range(5)])
            time_roll(page)
            print(f"The server's memory: {app.megabytes():.0f} MB")


def visit(client: httpx.Client, key: str, **order: object) -> tuple[int, int]:
    """The furthest place in the queue that a request was told, and how many takes it got."""
    session, headers = secrets.token_hex(8), {"x-ritornello-key": key}
    data = [json.dumps({"order": {"command": "compose", "style": "calm"} | order})]
    body = {"fn_index": 0, "data": data, "session_hash": session, "simple_format": True}
    client.post("gradio_api/queue/join", json=body, headers=headers).raise_for_status()
    text = client.get("gradio_api/queue/data", params={"session_hash": session}).text
    return 1 + max(map(int, re.findall(r'"rank":(\d+)', text))), text.count(r"\"card\"")


def load(requests: int) -> None:
    keys = [secrets.token_hex(16) for _ in range(VISITORS)]
    with (
        running() as app,
        httpx.Client(base_url=app.url, timeout=300) as client,
        ThreadPoolExecutor(VISITORS) as pool,
    ):
        visit(client, keys[0], bars=1)
        start, answers = time.perf_counter(), []
        visits = [pool.submit(visit, client, key) for key in keys]
        while not all(each.done() for each in visits):
            answers.append(client.get("page/icon.svg").elapsed.total_seconds() * 1000)
            time.sleep(0.05)
        places, takes = zip(*(each.result() for each in visits), strict=True)
        print(f"{VISITORS} visitors got {sum(takes)} takes in {time.perf_counter() - start:.0f} s")
        print(f"The last was told place {max(places)}")
        print(f"Other requests: median {np.median(answers):.0f} ms, worst {max(answers):.0f} ms")
        for done in range(500, requests + 1, 500):
            list(pool.map(lambda n: visit(client, keys[n % VISITORS], bars=1, takes=1), range(500)))
            stored = sum(path.stat().st_size for path in app.home.rglob("*") if path.is_file())
            print(
                f"{done} requests: {app.megabytes():.0f} MB of memory, {stored / 1e6:.1f} MB kept"
            )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["load", *rest]:
            load(int(rest[0]) if rest else 2000)
        case rest:
            time_page(int(rest[0]) if rest else 0)
