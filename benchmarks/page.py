"""Time the workspace in Chromium.

.venv/bin/python benchmarks/page.py [SEED]
"""

import shutil
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Page, sync_playwright
from served import served

from core.music.metre import COMMON_TIME, QUARTER
from core.music.notes import make_notes
from core.music.piece import Piece, Tempo
from core.music.write import to_midi
from ritornello import STYLES

THEME = Path(__file__).parents[1] / "assets/themes/little-waltz.abc"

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
STOP = """async () => {
  const bars = document.querySelector("#details [name=bars]");
  const ready = () => document.querySelector(".unwritten .round:enabled");
  const begin = () => {
    Object.assign(bars, { value: 512 }).dispatchEvent(new Event("input", { bubbles: true }));
    document.querySelector("#go").click();
    return until(ready);
  };
  const stop = () => {
    document.querySelector("#stop").click();
    return until(() => document.querySelector("#job").hidden);
  };
  await begin();
  const start = performance.now(), times = [await stop(), await begin()];
  await stop();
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
        with served() as app:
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
            page.get_by_role("button", name="Put the theme away").click()
            page.get_by_text("Length, key and tempo").click()
            gone, next_take = np.array([page.evaluate(STOP) for _ in range(5)]).max(0)
            print(f"Stop, at worst: {gone:.2f} s; a new take can sound {next_take:.2f} s after it")
            time_roll(page)


if __name__ == "__main__":
    time_page(int(sys.argv[1]) if sys.argv[1:] else 0)
