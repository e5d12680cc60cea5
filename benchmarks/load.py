"""Load the real server: a crowd, a full queue, a closed tab, and then many requests. Linux only.

.venv/bin/python benchmarks/load.py REQUESTS
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx
from served import Server, Visitor, cards_in, served

from core.limits import MAX_QUEUE
from core.styles import STYLES

CROWD = 30
THEME = Path(__file__).parents[1] / "assets/themes/ode-to-joy.abc"


def megabytes(pid: int) -> float:
    """Resident, with all its descendants."""
    status = Path(f"/proc/{pid}/status").read_text()
    children = (
        c for f in Path(f"/proc/{pid}/task").glob("*/children") for c in f.read_text().split()
    )
    return int(status.split("VmRSS:")[1].split()[0]) / 1000 + sum(
        megabytes(int(c)) for c in children
    )


def visit(server: Server, number: int, **order: Any) -> tuple[float, list[int], int] | str:
    """When it was served, the places in the queue that it saw and its takes; or its refusal."""
    time.sleep(0.02 * number)
    with Visitor(server) as visitor:
        try:
            events = list(visitor.write(command="compose", style=STYLES[number % 19], **order))
        except httpx.HTTPStatusError as error:
            return error.response.text
    ranks = [event["rank"] for event in events if event["msg"] == "estimation"]
    return time.perf_counter(), ranks, len(cards_in(events))


def crowd(server: Server, size: int, **order: Any) -> None:
    began = time.perf_counter()
    with ThreadPoolExecutor(size) as pool:
        visits = list(pool.map(lambda number: visit(server, number, **order), range(size)))
    done, refusals = (
        [v for v in visits if isinstance(v, tuple)],
        [v for v in visits if isinstance(v, str)],
    )
    by_place = [when for when, ranks, _ in sorted(done, key=lambda visit: visit[1][:1]) if ranks[0]]
    print(
        f"{size} at once: {sum(takes == 4 for *_, takes in done)} got four takes, the last after "
        f"{max(when for when, *_ in done) - began:.0f} s; in turn: {by_place == sorted(by_place)}; "
        f"{sum(ranks[-1] == 0 for _, ranks, _ in done)} saw their place fall to the front; "
        f"{len(refusals)} refused {set(refusals) or ''}"
    )


def closed_tab(server: Server) -> None:
    order: dict[str, Any] = {"command": "compose", "style": "happy", "bars": 512, "takes": 8}
    with Visitor(server) as leaver, closing(leaver.write(**order)) as events:  # type: ignore[type-var]
        next(event for event in events if event["msg"] == "process_generating")
    began = time.perf_counter()
    visit(server, 0, bars=1)
    print(f"After a tab closed on long takes, the next waited {time.perf_counter() - began:.1f} s")


def endure(server: Server, requests: int) -> None:
    """In turn: an upload, a variation of it, its MIDI file, and then removing both."""
    with Visitor(server) as visitor:
        for done in range(4, requests + 1, 4):
            theme = visitor.post("/workspace/themes?name=a.abc", content=THEME.read_bytes()).json()
            (take,) = cards_in(
                list(visitor.write(theme["id"], command="vary", bars="1-2", takes=1))
            )
            wanted = {"ids": [take["id"]], "formats": ["mid"]}
            visitor.post("/workspace/exports", json=wanted).raise_for_status()
            removed = {card["id"]: {"removed": True} for card in (theme, take)}
            visitor.post("/workspace/marks", json=removed).raise_for_status()
            if done % (requests // 20 * 4) == 0:
                sizes = {p: p.stat().st_size for p in server.folder.rglob("*") if p.is_file()}
                kept = sum(size for path, size in sizes.items() if "visitors" in path.parts)
                print(
                    f"{done:5} requests: {megabytes(server.pid):.0f} MB of memory; "
                    f"{kept / 1e6:.2f} MB "
                    f"in workspaces, and {(sum(sizes.values()) - kept) / 1e6:.2f} MB elsewhere"
                )


if __name__ == "__main__":
    with served() as server:
        crowd(server, CROWD)
        crowd(server, MAX_QUEUE + 12, bars=4)
        closed_tab(server)
        endure(server, int(sys.argv[1]))
