"""Studies in Chromium, against the real study server."""

import os
import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest
from playwright.sync_api import expect

from tests.study_support import CODES, KEY, Listener, made, study_server
from tests.test_study_design import FOLDERS, record
from webapp.study.analysis.results import load_results
from webapp.study.build import build
from webapp.study.reading import checked
from webapp.study.store import open_store

PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stimuli")
    for name in ("ours", "theirs"):
        record(folder / name / "tune.wav", level=0.1 + len(name) / 100)
    return folder


@pytest.fixture(scope="module")
def host(synth, tmp_path_factory):
    """The server's origin, and its store."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("RITORNELLO_")]:
            patch.delenv(name)
        patch.setenv("RITORNELLO_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("RITORNELLO_STUDY_KEY", KEY)
        with study_server() as (_, origin, _):
            yield origin, open_store()


@pytest.fixture
def tab(browser):
    """No script may fail, and nothing may be asked of another machine."""
    page, requests, failures = browser.new_page(viewport=PHONE), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: failures.append(error))
    yield page
    page.close()
    local = ("http://127.0.0.1:", "http://localhost:", "data:", "blob:")
    assert [url for url in requests if not url.startswith(local)] == []
    assert failures == []


def launch(host, files, name, **fields):
    design = checked({"systems": FOLDERS, "seconds": 1, "prolific": CODES} | fields)
    return host[1].launch(name, *build(design, files))


def press(page, name):
    page.get_by_role("button", name=name).click()


def shows(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def consent(page):
    press(page, "Next")
    for tick in page.get_by_role("checkbox").all():
        tick.check()
    press(page, "I agree")
    page.get_by_label("I can hear the piano").check()
    press(page, "Next")
    shows(page, "What to do")
    press(page, "Next")


def listen(page):
    expect(page.get_by_role("button", name="Play").first).to_be_enabled()
    for player in page.locator(".player").all():
        player.get_by_role("button", name="Play").click()
        shows(player, "Heard")


def rate(page, value):
    listen(page)
    page.get_by_role("radio", name=value).check()
    press(page, "Next")


def test_a_listener_takes_a_whole_study_reloads_half_way_and_withdraws(host, files, tab):
    background = [{"name": "action", "kind": "number", "text": "Years of <i>training</i>?"}]
    study = launch(host, files, "whole", comments=True, background=background)
    tab.goto(f"{host[0]}/study/whole?PROLIFIC_PID=5f0c1&SESSION_ID=77aa")
    consent(tab)
    shows(tab, "does not count")
    rate(tab, "1")

    shows(tab, "1 of 2")
    assert tab.locator("input:checked").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    tab.get_by_role("radio", name="4").check()
    expect(tab.get_by_role("button", name="Play")).to_be_enabled()
    tab.locator("audio").evaluate(
        "a => new Promise(done => { a.onended = done; a.currentTime = 0.8; a.play() })"
    )
    press(tab, "Next")
    shows(tab, "play this to its end")
    rate(tab, "4")

    shows(tab, "2 of 2")
    listen(tab)
    tab.get_by_role("radio", name="2").check()
    tab.get_by_role("textbox").fill("Too <b>slow</b>")
    tab.reload()
    shows(tab, "2 of 2")
    expect(tab.get_by_role("radio", name="2")).to_be_checked()
    press(tab, "Next")
    tab.get_by_label("Years of <i>training</i>?").fill("0")
    press(tab, "Next")
    link = tab.get_by_role("link", name="Return to Prolific")
    expect(link).to_have_attribute(
        "href", re.compile(r"prolific\.com/submissions/complete\?cc=DONE1")
    )
    results = load_results(host[1], study)
    assert list(results.included.rating) == [4, 2]
    assert list(results.answers.answer) == ["Too <b>slow</b>", 0]

    press(tab, "Withdraw")
    press(tab, "Erase my answers")
    shows(tab, "You have withdrawn")
    assert load_results(host[1], study).participants.empty
    assert tab.evaluate("localStorage.length") == 0


def test_in_another_origins_frame_an_unsaved_answer_is_kept_and_sent(host, files, tab, tmp_path):
    study = launch(host, files, "framed", trial="ab", practice=False)
    frame = f'<body><script src="{host[0]}/study/_static/embed.js" data-study="framed"></script>'
    (tmp_path / "index.html").write_text(frame)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        tab.goto(f"http://localhost:{other.server_port}/")
        page = tab.frame_locator("iframe")
        press(page, "Next")
        press(page, "I do not agree")
        shows(page, CODES["no_consent"])
        assert load_results(host[1], study).participants.empty

        tab.reload()
        consent(page)
        shows(page, "Compare these two")
        failure = {"status": 503, "json": {"error": "The disk is full."}}
        tab.route("**/run/answers", lambda route: route.fulfill(**failure))
        rate(page, "B")
        shows(page, "not saved yet, but it is kept here. The disk is full.")
        tab.goto("about:blank")
        tab.unroute("**/run/answers")
        tab.goto(f"http://localhost:{other.server_port}/")
        press(page, "Continue where I was")
        shows(page, "your answers are saved")
        other.shutdown()
    ratings = load_results(host[1], study).ratings
    assert dict(zip(ratings.side, ratings.rating, strict=True)) == {"A": 0, "B": 1}


def test_a_tab_that_fell_behind_does_not_offer_an_earlier_groups_theme(host, tab):
    study = host[1].launch("behind", *made(2, themes="themes"))
    with httpx.Client(base_url=host[0], trust_env=False) as client:
        elsewhere = Listener(client, "behind")
        elsewhere.enrol(preview=study.preview)
        elsewhere.go_to_trial(1)
        tab.goto(f"{host[0]}/study/behind#{elsewhere.token}")
        expect(tab.get_by_role("button", name="Play Theme")).to_be_enabled()
        step = elsewhere.go_to_trial(5).run["step"]
    tab.get_by_role("radio", name="3").check()
    with tab.expect_request(f"**/run/sounds/{step}/0", timeout=10_000):
        press(tab, "Next")
    shows(tab, "5 of 6")


def test_a_researcher_makes_a_study_from_their_own_files_in_the_form(host, files, tab):
    tab.goto(f"{host[0]}/study/")
    tab.get_by_label("key").fill("a wrong key of some length")
    press(tab, "Enter")
    shows(tab, "not the researcher's key")
    tab.get_by_label("key").fill(KEY)
    press(tab, "Enter")
    shows(tab, "A new study")
    tab.locator("#new").evaluate("details => { details.open = true }")
    tab.get_by_label("Name, for its link").fill("mine")
    tab.get_by_label("Start from").select_option("own")
    tab.get_by_label("A folder that holds").set_input_files(files)
    tab.get_by_label("Seconds a piece").fill("1")
    tab.get_by_label("Hypotheses").fill("overall: ours > nobody")
    press(tab, "Create and open")
    shows(tab, "hypotheses[1]: nobody is none of ours, theirs")
    tab.get_by_label("Hypotheses").fill("overall: ours > theirs")
    press(tab, "Create and open")

    press(tab.get_by_role("region", name="mine"), "Live results")
    shows(tab.frame_locator("iframe"), "No listener can be analysed yet")
    assert host[1].study("mine").design.hypotheses[0].than == ("theirs",)
