"""The real server in a scratch folder, and a visitor who calls it as the page does."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx


class Server(NamedTuple):
    url: str
    pid: int
    folder: Path
    """Holds its home and its temporary files."""


@contextmanager
def served() -> Iterator[Server]:
    with TemporaryDirectory() as folder:
        settings = os.environ | {"RITORNELLO_HOME": f"{folder}/home", "TMPDIR": folder}
        command = sys.executable, "-m", "ritornello", "serve"
        with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            try:
                url = process.stdout.readline().split()[3].rstrip("/")
                yield Server(url, process.pid, Path(folder))
            finally:
                process.terminate()


class Visitor(httpx.Client):
    """Treated as on a shared host, because it seems to come through a proxy."""

    def __init__(self, server: Server) -> None:
        headers = {"x-ritornello-key": secrets.token_hex(16), "x-forwarded-for": "127.0.0.1"}
        super().__init__(base_url=server.url, headers=headers, timeout=600)

    def write(self, source: str | None = None, **order: Any) -> Iterator[dict[str, Any]]:
        """The queue's events. A refusal raises."""
        session, data = secrets.token_hex(8), [json.dumps({"order": order, "source": source})]
        body = {"fn_index": 0, "data": data, "session_hash": session, "simple_format": True}
        self.post("/gradio_api/queue/join", json=body).raise_for_status()
        with self.stream(
            "GET", "/gradio_api/queue/data", params={"session_hash": session}
        ) as lines:
            yield from (json.loads(line[5:]) for line in lines.iter_lines() if line)


def cards_in(events: list[dict[str, Any]]) -> list[dict[str, Any]]:
    batches = (
        json.loads(e["output"]["data"][0]) for e in events if e["msg"] == "process_generating"
    )
    return [message["card"] for batch in batches for message in batch if "card" in message]
