"""Small studies, both databases, and listeners that speak HTTP. The study tests' pytest plugin.

PYTEST_DONT_REWRITE
"""

import os
import re
import secrets
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from sqlalchemy import create_engine
from starlette.applications import Starlette
from starlette.testclient import TestClient

from tests.conftest import unavailable
from webapp.study import store as stores
from webapp.study.bridge import study_routes
from webapp.study.reading import checked
from webapp.study.study import Content, Group, Sound, digest_of

KEY = "a key that only the tests have"
SYSTEMS = ("zebra", "yak", "xerus")
CODES = {
    "finished": "DONE1",
    "no_consent": "NOPE2",
    "screened_out": "OUT3",
    "failed_checks": "BAD4",
}
ROOT = Path(__file__).parents[1]


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


def made(size=4, systems=SYSTEMS, **fields):
    """A study's content, with a few bytes in place of each 30-second sound."""
    mp3s = {}

    def sound(origin):
        mp3 = digest_of(origin.encode()).encode()
        mp3s[digest_of(mp3)] = mp3
        return Sound(digest=digest_of(mp3), seconds=30, origin=origin)

    folders = [{"name": name, "folder": name} for name in systems]
    design = checked({"systems": folders, "practice": False, "prolific": CODES} | fields)
    groups = [
        Group(
            name=f"tune{number}",
            data_set=("Pop", "Game")[number % 2],
            style=design.styles[number % len(design.styles)] if design.styles else "",
            theme=sound(f"theme{number}") if design.themes else None,
            pieces={name: sound(f"{name}/{number}") for name in systems},
        )
        for number in range(size)
    ]
    content = Content(
        design=design,
        groups=groups,
        volume=sound("volume"),
        examples=[(sound("e"), sound("f"))] * design.examples,
        practice=[sound(name) for name in "pqr"] * design.practice,
        tones=[sound(f"tone{number}") for number in range(6 * design.headphones)],
    )
    return content, mp3s


class Postgres:
    """A server of our own, which listens only on a socket in its temporary folder."""

    def __init__(self, folder):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
        if not found[-1]:
            unavailable("these tests need PostgreSQL's server programs")
        self.folder, self.program = folder, found[-1]
        self.user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self.control("initdb", "-o", "-U tester -A trust -E UTF8 --no-locale --no-sync")

    def control(self, *arguments):
        command = [self.program, "-s", "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True)

    def start(self):
        self.control("start", "-l", "log", "-o", f"-F -h '' -k {self.folder}")

    def stop(self):
        self.control("stop", "-m", "immediate")

    def new_database(self):
        """A schema, which is much quicker to make."""
        name, url = f"s{secrets.token_hex(6)}", f"postgresql://tester@/postgres?host={self.folder}"
        engine = create_engine(url, isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE SCHEMA {name}")
        engine.dispose()
        return f"{url}&options=-csearch_path%3D{name}"


@pytest.fixture(scope="session")
def postgres():
    with TemporaryDirectory(prefix="pg") as folder:
        server = Postgres(folder)
        server.start()
        yield server
        server.stop()


class Site:
    """The study routes in this process, and the store behind them."""

    def __init__(self, monkeypatch, new_database):
        self.monkeypatch, self.new_database, self.stores = monkeypatch, new_database, []
        self.client = TestClient(Starlette(routes=study_routes()))
        self.wipe()

    def wipe(self):
        """Go on with an empty database, as a Space does after a restart."""
        self.monkeypatch.setenv("RITORNELLO_DATABASE", self.new_database())

    def restart(self):
        stores._opened.cache_clear()

    @property
    def store(self):
        self.stores.append(stores.open_store())
        return self.stores[-1]

    def launch(self, name="trial", **fields):
        return self.store.launch(name, *made(**fields))

    def listener(self, name="trial", **consent):
        listener = Listener(self.client, name)
        listener.enrol(**consent).raise_for_status()
        return listener


def _site(monkeypatch, new_database):
    for name in ("RITORNELLO_BUCKET", "RITORNELLO_DATA", "SPACE_ID"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("RITORNELLO_STUDY_KEY", KEY)
    site = Site(monkeypatch, new_database)
    with site.client:
        yield site
    for store in site.stores:
        store.database.engine.dispose()


@pytest.fixture
def sqlite_site(monkeypatch, tmp_path):
    yield from _site(monkeypatch, lambda: f"sqlite:///{tmp_path}/db/{secrets.token_hex(4)}.sqlite")


@pytest.fixture
def postgres_site(monkeypatch, postgres):
    yield from _site(monkeypatch, postgres.new_database)


@pytest.fixture(params=["sqlite", "postgres"])
def site(request):
    return request.getfixturevalue(f"{request.param}_site")


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    """Ask for it after a site."""
    (tmp_path / "bucket").mkdir()
    monkeypatch.setenv("RITORNELLO_BUCKET", str(tmp_path / "bucket"))
    return tmp_path / "bucket"


class Listener:
    def __init__(self, client, name="trial"):
        self.client, self.name, self.token = client, name, secrets.token_hex(16)
        self.run, self.responses = None, []

    def send(self, method, path, body=None):
        response = self.client.request(
            method, f"/study/{path}", json=body, headers=bearer(self.token)
        )
        self.responses.append(response)
        if response.is_success and "json" in response.headers["content-type"]:
            self.run = response.json() if "step" in response.json() else self.run
        return response

    def enrol(self, **consent):
        ticks = self.send("GET", f"{self.name}/opening").json()["screens"]["consent"]["ticks"]
        return self.send("POST", f"{self.name}/listeners", {"ticked": ticks} | consent)

    def reply(self, **given):
        """An attentive answer to the current screen, with every sound heard."""
        screen = self.run["screen"]
        for index, question in enumerate(screen["questions"]):
            choices = question["options"] or range(1, question["points"] + 1)
            value = "" if question["kind"] == "text" else choices[(self.run["step"] + index) % 2]
            if asked := re.search(r"choose (\w+) here", question["text"]):
                value = int(asked[1]) if asked[1].isdigit() else asked[1]
            given.setdefault(question["name"], value)
        asked = {question["name"] for question in screen["questions"]}
        return {
            "step": self.run["step"],
            "given": {name: value for name, value in given.items() if name in asked},
            "played": [[[0, player["seconds"]]] for player in screen["players"]],
        }

    def answer(self, **given):
        return self.send("POST", "run/answers", self.reply(**given))

    def go_to_trial(self, trial=1, **given):
        while self.run["trial"] != trial and not self.run["over"]:
            self.answer(**given).raise_for_status()
        return self

    def finish(self, **given):
        return self.go_to_trial(-1, **given)


@contextmanager
def study_server(*options):
    """The real command. Yields the process, its origin, and what it printed as it started."""
    command = [sys.executable, *options, "-m", "ritornello", "study", "serve", "--port", "0"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=ROOT, text=True, **streams) as server:
        try:
            said = ""
            while "http://" not in said and (line := server.stdout.readline()):
                said += line
            yield server, re.search(r"http://[\d.:]+", said)[0], said
        finally:
            server.kill()
