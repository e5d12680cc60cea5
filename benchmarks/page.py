"""Time the page in Chromium, from the click until four takes can play, in every style.

    .venv/bin/python benchmarks/page.py [SEED]

It reads the server's peak memory from /proc, so it runs on Linux.
"""

import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from ritornello import STYLES

THEME = Path(__file__).parents[1] / "assets/themes/little-waltz.abc"
PLAYABLE = """seed => [...document.querySelectorAll(".take")].filter(card =>
    card.innerText.match(`seed ${seed}\\\\b`) && card.querySelector("audio").readyState > 2
).length == 4"""


def seconds_until_playable(page: Page, button: str, seed: int) -> float:
    page.get_by_label("Seed").locator("visible=true").fill(str(seed))
    start = time.perf_counter()
    page.get_by_role("button", name=button).click()
    page.wait_for_function(PLAYABLE, arg=seed, polling=50, timeout=120_000)
    return time.perf_counter() - start


def measure(page: Page, seed: int) -> None:
    times = []
    for index, style in enumerate(STYLES):
        page.get_by_role("radio", name=style.capitalize()).check()
        times.append(seconds_until_playable(page, "Compose", 100 * seed + index))
        print(f"{style:12} {times[-1]:.1f} s", flush=True)
    print(f"Composing 16 bars: median {statistics.median(times):.1f} s, worst {max(times):.1f} s")
    page.get_by_role("tab", name="Your theme").click()
    page.locator("input[type=file]").set_input_files(THEME)
    page.get_by_role("heading", name=THEME.name).wait_for()
    print(f"Varying 16 bars: {seconds_until_playable(page, 'Vary', 100 * seed + 99):.1f} s")


def main(seed: int) -> None:
    command = [sys.executable, "-m", "ritornello", "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = re.findall(r"http\S+", server.stdout.readline())[0]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page()
                page.goto(url)
                time.sleep(5)  # a visitor reads the page while the model loads
                measure(page, seed)
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            print(f"The server's peak memory: {int(peak[0]) * 1024 / 1e9:.2f} GB")
        finally:
            server.terminate()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
