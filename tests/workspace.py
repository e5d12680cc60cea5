"""The real server, and a visitor who uses it as the page does."""

import json
import os
import secrets
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
from playwright.sync_api import expect

ROOT = Path(__file__).parents[1]
STUDY_KEY = "a researcher's own key"
PROXIED = {"x-forwarded-for": "127.0.0.1"}
"""What makes a local server treat a visitor as it would on a shared host."""

# Notes every note that the page starts or calls off, and the loudest sample that it puts out.
LISTEN = """
window.struck = [];
window.loudest = 0;
const { start, stop } = AudioBufferSourceNode.prototype, { connect } = AudioNode.prototype;
AudioBufferSourceNode.prototype.start = function (time, offset, seconds) {
  struck.push((this.note = { time, offset, end: time + seconds }));
  return start.call(this, time, offset, seconds);
};
AudioBufferSourceNode.prototype.stop = function (time = this.context.currentTime) {
  this.note.end = Math.min(this.note.end, time);
  return stop.call(this, time);
};
AudioNode.prototype.connect = function (to) {
  if (to instanceof AudioDestinationNode) {
    window.audio = this.context;
    const meter = connect.call(this, new AnalyserNode(audio)), samples = new Float32Array(2048);
    setInterval(() => {
      meter.getFloatTimeDomainData(samples);
      loudest = Math.max(loudest, ...samples);
    }, 20);
  }
  return connect.call(this, to);
};
"""


class Server:
    def __init__(self, home):
        self.home = home
        self.start()

    def start(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.process = subprocess.Popen(
            [sys.executable, "-m", "ritornello", "serve", "--port", str(port)],
            cwd=ROOT,
            env=os.environ | {"RITORNELLO_HOME": str(self.home), "RITORNELLO_STUDY_KEY": STUDY_KEY},
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.url in self.process.stdout.readline()

    def stop(self):
        with self.process:
            self.process.terminate()


class Visitor(httpx.Client):
    def __init__(self, server, shared=False):
        self.url = server.url
        headers = {"x-ritornello-key": secrets.token_hex(16)} | (PROXIED if shared else {})
        super().__init__(base_url=f"{self.url}/workspace", headers=headers, timeout=120)

    def cards(self):
        return self.get("state").json()["cards"]

    def upload(self, data, name="tune.mid"):
        return self.post("themes", params={"name": name}, content=data).json()

    def join(self, order, source=None):
        session = secrets.token_hex(8)
        data = [json.dumps({"order": order, "source": source})]
        body = {"fn_index": 0, "data": data, "session_hash": session, "simple_format": True}
        return session, self.post(f"{self.url}/gradio_api/queue/join", json=body)

    @contextmanager
    def events(self, session):
        address = f"{self.url}/gradio_api/queue/data"
        with self.stream("GET", address, params={"session_hash": session}) as response:
            yield (json.loads(line[5:]) for line in response.iter_lines() if line)

    def write(self, source=None, **order):
        """Every message about an order."""
        with self.events(self.join(order, source)[0]) as events:
            batches = [e["output"]["data"][0] for e in events if e["msg"] == "process_generating"]
        return [message for batch in batches for message in json.loads(batch)]

    def takes(self, source=None, **order):
        cards = [message["card"] for message in self.write(source, **order) if "card" in message]
        return sorted(cards, key=lambda card: card["number"])

    def export(self, cards, *formats):
        return self.post("exports", json={"ids": [c["id"] for c in cards], "formats": formats})


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    """One of the desk's fields, with its section opened."""
    found = page.locator(f"#desk [name={name}]:not([data-for][hidden] *)")
    found.evaluate("field => field.closest('details')?.setAttribute('open', '')")
    return found


def fill(page, **values):
    for name, value in values.items():
        found = field(page, name)
        is_choice = found.evaluate("field => field.matches('select')")
        (found.select_option if is_choice else found.fill)(str(value))


def write(page, name, last):
    """Press a button, and wait until the take of this number and its batch are finished."""
    button(page, name).click()
    expect(button(page, f"Star take {last}")).to_be_enabled()
    expect(page.locator("#job")).to_be_hidden()


def drop(page, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.locator("#theme-file").set_input_files(file)


def downloaded(page, *names):
    with page.expect_download() as download:
        for name in names:
            button(page, name).click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def drag(page, selector, *points):
    """Through points given as shares of the element's width and height."""
    page.locator(selector).evaluate("node => node.scrollIntoView({ block: 'center' })")
    box = page.locator(selector).bounding_box()
    for index, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        if not index:
            page.mouse.down()
    page.mouse.up()
