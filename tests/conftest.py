import os
import shutil

import pytest
import torch
from hypothesis import settings
from playwright.sync_api import Error, expect, sync_playwright

from core.generate.systems import load_model
from core.models.network import Sizes
from core.models.studio import Studio
from core.models.weights import Weights, save_weights
from core.render.audio import NoSynthError, load_fluidsynth
from tests.files import theme_midi
from tests.workspace import LISTEN, Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
torch.set_num_threads(1)
expect.set_options(timeout=60_000)

TINY = Sizes(width=48, layers=2, heads=1, hidden=32)


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.setenv("RITORNELLO_HOME", str(tmp_path / "home"))


def unavailable(reason):
    """A developer's machine may lack a system package. CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def synth():
    try:
        load_fluidsynth()
    except NoSynthError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def tiny_model():
    """Random throughout: a new model's blocks start at zero, which would hide faults in them."""
    torch.manual_seed(0)
    model = Studio(TINY).eval()
    for matrix in model.stack.parameters():
        torch.nn.init.normal_(matrix, std=0.2)
    return model


@pytest.fixture(scope="session")
def untrained(tiny_model, tmp_path_factory):
    """A model that knows no music, so whatever its takes get right is the rules' doing."""
    path = tmp_path_factory.mktemp("weights") / "untrained.safetensors"
    save_weights(Weights(tiny_model, load_model("studio").habits), path)
    return str(path)


@pytest.fixture
def theme_file(tmp_path):
    path = tmp_path / "tune.mid"
    path.write_bytes(theme_midi())
    return path


@pytest.fixture(scope="session")
def app(synth, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("home"))
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error:
            unavailable("these tests need Chromium: install it, or `playwright install chromium`")


@pytest.fixture
def new_page(browser, app):
    """Each is a new visitor. No page may ask another host for anything, and no script may fail."""
    contexts, requests, failures = [], [], []

    def visit(script="", **options):
        contexts.append(
            browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        )
        page = contexts[-1].new_page()
        page.add_init_script(LISTEN + script)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: failures.append(error.stack))
        page.goto(app.url)
        expect(page.get_by_role("button", name="Compose")).to_be_visible()
        return page

    yield visit
    for context in contexts:
        context.close()
    assert len(requests) > 5
    assert [
        to for to in requests if not to.startswith(("http://127.0.0.1:", "data:", "blob:"))
    ] == []
    assert failures == []


@pytest.fixture
def workspace(new_page):
    return new_page()
