"""The page, in Chromium, against the real server."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import Error, expect, sync_playwright

import ritornello
from tests.conftest import unavailable
from tests.files import THEME, played, theme_midi

ROOT = Path(__file__).parents[1]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "ritornello", "serve", "--port", str(port)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"http://127.0.0.1:{port}" in server.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser(synth):
    with sync_playwright() as playwright:
        try:
            yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            unavailable("these tests need Chromium: install it, or `playwright install chromium`")


@pytest.fixture
def page(browser, url):
    """Whatever a test does, the page may ask no other host for anything, and no script may fail."""
    page, requests, failures = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: failures.append(error))
    page.goto(url)
    yield page
    page.close()
    assert len(requests) > 5
    assert [to for to in requests if not to.startswith((f"{url}/", "data:", "blob:"))] == []
    assert failures == []


def field(page, label):
    return page.get_by_label(label, exact=True).locator("visible=true")


def upload(page, name, data):
    page.get_by_role("tab", name="Your theme").click()
    file = {"name": name, "mimeType": "audio/midi", "buffer": data}
    page.locator("input[type=file]").set_input_files(file)


def downloaded(page, card):
    with page.expect_download() as download:
        card.get_by_text("Download MIDI").click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def test_one_click_gives_four_takes_that_play(page):
    expect(page.get_by_role("radio", name="Sad")).to_be_checked()
    page.get_by_role("button", name="Compose").click()
    cards = page.locator(".take")
    expect(cards).to_have_count(4)
    for card in cards.all():
        expect(card.locator("svg .bar")).to_have_count(16)

    name, midi = downloaded(page, cards.nth(1))
    assert (name, ritornello.inspect(midi)["bars"]) == ("sad-2.mid", 16)
    for card in cards.all()[:2]:
        card.locator("svg").click()
        playing = "audio => !audio.paused && audio.currentTime > audio.duration / 4"
        page.wait_for_function(playing, arg=card.locator("audio").element_handle())
        expect(card.locator(".playhead")).to_have_count(1)
    assert cards.first.locator("audio").evaluate("audio => audio.paused")


def test_an_upload_is_varied_as_the_api_varies_it(page):
    theme = theme_midi(*played([(0, 1, 36)], channel=9))
    upload(page, "my tune & yours.mid", theme)
    expect(page.locator(".card.theme")).to_contain_text("my tune")
    expect(page.locator(".card.theme")).to_contain_text("Left out 1 drum note")
    field(page, "Seed").fill("7")
    field(page, "melody").check()
    page.get_by_role("button", name="Vary").click()
    cards = page.locator(".take")
    expect(cards).to_have_count(4)
    expect(cards.first.locator("svg .theme rect")).to_have_count(len(THEME))
    assert (
        downloaded(page, cards.first)[1] == ritornello.vary(theme, keep="melody", seed=7)[0].midi()
    )


def test_an_example_needs_no_upload(page):
    page.get_by_role("tab", name="Your theme").click()
    page.get_by_role("radio", name="Greensleeves").check()
    expect(page.locator(".card.theme")).to_contain_text("6/8")
    page.get_by_role("button", name="Vary").click()
    expect(page.locator(".take").last).to_contain_text("6/8")


def test_bad_input_is_explained_as_plain_text(page):
    field(page, "Metre").fill("<b>waltz</b>")
    field(page, "Metre").press("Enter")
    page.get_by_role("button", name="Compose").click()
    expect(page.get_by_text("'<b>waltz</b>' is not a metre")).to_be_visible()
    upload(page, "song.mid", b"ID3" + bytes(100))
    expect(page.locator(".problem")).to_contain_text("song.mid: this is an audio recording")


def status(url, data=None, **headers):
    try:
        with urlopen(Request(url, data, headers)) as response:
            return response.status
    except HTTPError as error:
        return error.code


def test_gradios_unsafe_defaults_are_off(url):
    with urlopen(f"{url}/config") as response:
        config = json.load(response)
    assert config["max_file_size"] == 5_000_000
    assert not any(config[name] for name in ("analytics_enabled", "show_error", "run_history"))
    assert not config["mcp_server"]
    assert {event["api_visibility"] for event in config["dependencies"]} == {"private"}
    assert status(f"{url}/monitoring") == 403
    assert status(f"{url}/gradio_api/file={ROOT / 'README.md'}") == 403
    around_the_queue = f"{url}/gradio_api/run/compose", b'{"data": []}'
    assert status(*around_the_queue, **{"Content-Type": "application/json"}) == 404
