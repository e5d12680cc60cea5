"""200 simulated listeners take the variation study at once, over HTTP, while music is generated.

    .venv/bin/python benchmarks/study_load.py [--alone] [--kills 20] [--pace SECONDS]

The server is the whole app, or with --alone the study server beside a generating process. With
--kills it is a simulated Space, which is killed that often, and has its disk wiped every fourth
time. Set RITORNELLO_DATABASE to an empty PostgreSQL database to use that instead of SQLite.
It reads /proc, so it runs on Linux.
"""

import argparse
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sqlalchemy import select
from study_fixture import variation_study

from webapp.study import tables
from webapp.study.store import Place, Store, open_store

LISTENERS = 200
GENERATE_HERE = """import ritornello
while True:
    [take.audio("mp3") for take in ritornello.compose("pop")]; print(flush=True)"""
GENERATE_BY_HTTP = """import sys, time, gradio_client
while True:
    try:
        client = gradio_client.Client(sys.argv[1], verbose=False, download_files=False)
        while True:
            client.predict(style="pop", format="mp3", api_name="/compose"); print(flush=True)
    except Exception as error:
        print("The composer tries again after", type(error).__name__, file=sys.stderr)
        time.sleep(1)"""


class Listener:
    def __init__(self, port: int, pace: float, seed: int) -> None:
        self.connection, self.pace = HTTPConnection("127.0.0.1", port, timeout=60), pace
        self.token, self.rng = secrets.token_hex(16), Random(seed)
        self.acknowledged: dict[int, dict[str, Any]] = {}
        self.seconds: list[float] = []
        self.events: Counter[str] = Counter()

    def ask(self, path: str, body: object = None) -> Any:
        headers = {"authorization": f"Bearer {self.token}"}
        data = None if body is None else json.dumps(body).encode()
        self.connection.request("POST" if data else "GET", f"/study/{path}", data, headers)
        response = self.connection.getresponse()
        content = response.read()
        assert response.status == 200, (path, response.status, content)
        return content if "sounds" in path else json.loads(content)

    def persist(self, path: str, body: object = None, at: tuple[int, ...] = ()) -> Any:
        """After a broken connection, check that the server has them at one of the steps `at`."""
        broken = False
        while True:
            try:
                if broken and at:
                    self.events["resumed" if self.ask("run/state")["step"] in at else "lost"] += 1
                return self.ask(path, body)
            except (OSError, HTTPException):
                self.events["broken connections"] += not broken
                self.connection.close()
                broken = True
                time.sleep(self.rng.uniform(0.5, 1.5))

    def take_part(self) -> None:
        time.sleep(self.rng.uniform(0, self.pace))
        ticks = self.persist("load/opening")["screens"]["consent"]["ticks"]
        run = self.persist("load/listeners", {"ticked": ticks})
        while not run["over"]:
            step, screen = run["step"], run["screen"]
            if screen["players"]:  # the page keeps a theme, and loads only what is new
                self.persist(f"run/sounds/{step}/{len(screen['players']) - 1}", at=(step,))
            self.connection.close()  # a real listener takes longer than a connection is kept
            time.sleep(self.pace * self.rng.uniform(0.5, 1.5))
            scales = (question for question in screen["questions"] if question["kind"] == "scale")
            given = {question["name"]: self.rng.randint(1, 7) for question in scales}
            reply = {"step": step, "given": given, "played": [[[0, 30]]] * len(screen["players"])}
            start = time.perf_counter()
            run = self.persist("run/answers", reply, at=(step, step + 1))
            self.seconds.append(time.perf_counter() - start)
            self.acknowledged[step] = given


def start(*arguments: str) -> subprocess.Popen[bytes]:
    """Returns once it has printed a line."""
    command = [sys.executable, *arguments]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
    assert process.stdout
    assert process.stdout.readline()
    return process


def kill(process: subprocess.Popen[bytes]) -> bytes:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    return process.communicate()[0]


def idle_seconds() -> float:
    return float(Path("/proc/uptime").read_text().split()[1])


def measure(folder: Path, alone: bool, kills: int, pace: float) -> None:
    os.environ.update(RITORNELLO_HOME=str(folder / "home"), TMPDIR=str(folder))
    if kills:
        (folder / "bucket").mkdir()
        os.environ.update(RITORNELLO_BUCKET=str(folder / "bucket"), SPACE_ID="simulated/space")
    open_store().launch("load", *variation_study())
    open_store().database.engine.dispose()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = ["-m", "ritornello", *["study"] * alone, "serve", "--port", str(port)]
    server = start(*serve)
    composer = start("-c", GENERATE_HERE if alone else GENERATE_BY_HTTP, f"http://127.0.0.1:{port}")
    listeners, began = [Listener(port, pace, seed) for seed in range(LISTENERS)], time.time()
    idle = idle_seconds()
    try:
        with ThreadPoolExecutor(LISTENERS) as pool:
            runs = [pool.submit(listener.take_part) for listener in listeners]
            for number in range(1, kills + 1):
                Listener(port, pace, 0).persist("load/opening")
                time.sleep(Random(number).uniform(0.5, 1.5))
                assert not all(run.done() for run in runs), "they finished before the last kill"
                kill(server)
                if number % 4 == 0:
                    shutil.rmtree(folder / "home", ignore_errors=True)
                server = start(*serve)
            for run in runs:
                run.result()
    finally:
        requests = len(kill(composer).splitlines())
        kill(server)
    seconds = time.time() - began
    busy = 1 - (idle_seconds() - idle) / (seconds * (os.cpu_count() or 1))
    print(f"In {seconds:.0f} s, {4 * requests} takes were made, and the cores were {busy:.0%} busy")
    summarise(listeners, timed=not kills)


def summarise(listeners: list[Listener], timed: bool) -> None:
    rows = Store(Place.configured()).database.rows
    columns = tables.listeners.c.token, tables.answers.c.step, tables.answers.c.given
    found = rows(select(*columns).select_from(tables.listeners.join(tables.answers)))
    stored = Counter((token, step, json.dumps(given)) for token, step, given in found)
    sent = Counter(
        (listener.token, step, json.dumps(given))
        for listener in listeners
        for step, given in listener.acknowledged.items()
    )
    heard = Counter(group for (group,) in rows(select(tables.slots.c.group))).values()
    print(
        f"{len(rows(select(tables.listeners.c.id)))} listeners, {sent.total()} answers "
        f"acknowledged, {(sent - stored).total()} lost, {(stored - sent).total()} doubled; "
        f"groups heard {min(heard)} to {max(heard)} times; "
        f"{dict(sum((listener.events for listener in listeners), Counter[str]())) or 'no error'}"
    )
    if timed:
        seconds = [each for listener in listeners for each in listener.seconds]
        figures = 1000 * np.percentile(seconds, [50, 95, 99, 100])
        print("Saving: median {:.0f} ms, 95% {:.0f}, 99% {:.0f}, worst {:.0f}".format(*figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--kills", type=int, default=0)
    parser.add_argument("--pace", type=float, default=3, help="Mean seconds between answers.")
    with TemporaryDirectory() as scratch:
        measure(Path(scratch), **vars(parser.parse_args()))
