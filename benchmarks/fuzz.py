"""Mutate valid files, and check that each opens or is refused with a cause. Unix only.

.venv/bin/python benchmarks/fuzz.py CASES [FIRST]

Each is given to what the server would call, under caps on time and memory, while Python's audit
events are watched for other files, hosts and commands. Every twentieth also goes to a real server.
"""

import io
import random
import re
import resource
import signal
import sys
import time
import traceback
import zipfile
from collections import Counter
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from served import Visitor, served

import ritornello
from core.errors import InputError
from core.music.write import to_midi
from webapp import themes
from webapp.store import read_saved, theme_of
from webapp.study.reading import TEMPLATES, parse_design, template_text
from webapp.views import sheet_view

ROOT = Path(__file__).parents[1]
SECONDS, BYTES, SERVED_EVERY = 10, 3 * 10**9, 20
NUMBERS = b"0", b"-1", b"0.5", b"999", b"99999999999999999999", b"1e309", b"NaN", b"null", b""
WATCHED = "open", "socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system", "os.exec"
OURS = sys.prefix, sys.base_prefix, str(ROOT), gettempdir()


class HangError(BaseException):
    """Nothing may swallow it."""


def valid_files() -> dict[str, list[bytes]]:
    tunes = [path.read_bytes() for path in sorted(ROOT.glob("assets/themes/*.abc"))]
    takes = [ritornello.vary(tune, bars="1-4", takes=1, seed=0)[0] for tune in tunes]
    entries = [themes.uploaded(take.midi(), "take.mid") for take in takes]
    lines = (b"%b\n%b\n" % (card.model_dump_json().encode(), sheet) for card, sheet in entries)
    return {
        "MIDI": [take.midi() for take in takes],
        "MusicXML": [take.score() for take in takes],
        "ABC": tunes,
        "workspace": [b'{"ritornello_workspace": 1}\n' + line for line in lines],
        "design": [template_text(name).encode() for name in TEMPLATES],
    }


def mutated(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice((1, 1, 2, 4))):
        at, other = (rng.randrange(len(data) + 1) for _ in range(2))
        size, numbers = rng.choice((1, 2, 8, 60)), list(re.finditer(rb"\d+", data))
        match rng.randrange(7):
            case 0 | 1:
                data = (
                    data[:at]
                    + bytes([rng.choice((0, 127, 255, rng.randrange(256)))])
                    + data[at + 1 :]
                )
            case 2:
                data = data[:at] + data[at + size :]
            case 3:
                data = data[:at] + data[other : other + size] * rng.choice((1, 1, 50)) + data[at:]
            case 4 | 5 if numbers:
                found = rng.choice(numbers)
                data = data[: found.start()] + rng.choice(NUMBERS) + data[found.end() :]
            case _:
                lines = data.split(b"\n")
                lines[at % len(lines)] = lines[other % len(lines)]
                data = b"\n".join(lines) if rng.random() < 0.8 else data[:at]
    return data


def case(number: int, valid: dict[str, list[bytes]]) -> tuple[str, bytes]:
    rng, kind = random.Random(number), list(valid)[number % len(valid)]
    data = mutated(rng.choice(valid[kind]), rng)
    if kind == "MusicXML" and rng.random() < 0.15:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(
                zipfile.ZipInfo("score.xml"), rng.choice(valid[kind]), zipfile.ZIP_DEFLATED
            )
        data = mutated(buffer.getvalue(), rng)
    return kind, data


def use(kind: str, data: bytes) -> None:
    if kind == "design":
        parse_design(data)
        return
    for entry in read_saved(data) if kind == "workspace" else [themes.uploaded(data, "file")]:
        sheet_view(entry[1])
        to_midi(theme_of(entry).piece)


def hang(*_: object) -> None:
    raise HangError


if __name__ == "__main__":
    valid, outcomes, reached, slowest = valid_files(), Counter[tuple[str, str]](), set[str](), 0.0
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    numbers = range(first, first + int(sys.argv[1]))
    with served() as server, Visitor(server) as visitor:
        for number in numbers:
            kind, data = case(number, valid)
            if number // len(valid) % SERVED_EVERY == 0 and kind != "design":
                route = "file" if kind == "workspace" else "themes?name=file"
                status = visitor.post(f"/workspace/{route}", content=data).status_code
                outcomes["the server", str(status)] += 1

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event in WATCHED and not (
            event == "open"
            and (isinstance(arguments[0], int) or str(arguments[0]).startswith(OURS))
        ):
            reached.add(f"{event} {arguments[0]}")

    sys.addaudithook(watch)
    signal.signal(signal.SIGPROF, hang)
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    for number in numbers:
        (kind, data), began, outcome = case(number, valid), time.process_time(), "opened"
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        try:
            use(kind, data)
        except InputError:
            outcome = "refused"
        except (Exception, HangError) as error:
            outcome = "FAILED"
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(
                f"{number} ({kind}): {error!r:.120} in {Path(place.filename).name}:{place.lineno}"
            )
        signal.setitimer(signal.ITIMER_PROF, 0)
        outcomes[kind, outcome] += 1
        slowest = max(slowest, time.process_time() - began)
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"{kind:11} {outcome:8} {count:6,}")
    print(f"The slowest took {slowest:.1f} s. Besides our own files, they reached: {reached}")
