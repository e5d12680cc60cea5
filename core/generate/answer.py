"""Answer a request with any model. Every interface comes through `generate`."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from core.generate.loop import OnProgress
from core.generate.repertoire import Repertoire
from core.generate.request import Request, Vary
from core.generate.reworking import Layers, Suite
from core.generate.studio import off_key, too_close, write_studio
from core.generate.systems import load_model, write_as_published
from core.generate.take import Take
from core.generate.vary import at_tempo
from core.measure.originality import COPIED_BARS
from core.models.studio import Studio
from core.music.joining import joined
from core.music.notes import places

STUDIO_BATCH, PAPER_BATCH = 25, 100
ATTEMPTS = 4
"""How often a take is written before one that is too like other music is accepted."""


def generate(
    request: Request, model: str = "studio", on_progress: OnProgress | None = None
) -> list[Take]:
    """The request's takes. `on_progress` is told the share of them that is written."""
    weights, report = load_model(model), on_progress or (lambda share: None)
    repertoire = Repertoire(weights, report)
    if not isinstance(request, Layers | Suite):
        return _takes(repertoire, request, report)

    parts = request.parts
    if isinstance(weights.model, Studio):
        for name in filter(None, (part.style for part in parts)):
            repertoire.style(name)  # an unknown one is refused before any work is done
    columns = [
        _takes(repertoire, part, partial(_report_part, report, done, len(parts)))
        for done, part in enumerate(parts)
    ]
    takes = []
    for number, row in enumerate(zip(*columns, strict=True), 1):
        pieces = tuple(take.piece for take in row)
        if isinstance(request, Suite):
            theme = at_tempo(request.like.passage, request.like.qpm)
            takes.append(
                Take(joined([theme, *pieces], request.headings), request, number, request.seed)
            )
        else:
            takes += [replace(take, seed=request.seed, layers=pieces) for take in row]
    return takes


def _report_part(report: OnProgress, done: int, parts: int, share: float) -> None:
    report((done + share) / parts)


def _takes(repertoire: Repertoire, request: Request, on_progress: OnProgress) -> list[Take]:
    takes: list[Take] = []
    strays: Counter[int] = Counter()
    model = repertoire.weights.model
    heard = {places(request.passage.notes).tobytes()} if isinstance(request, Vary) else set()

    def report(share: float) -> None:
        on_progress((len(takes) + share * len(waiting)) / request.takes)

    size = STUDIO_BATCH if isinstance(model, Studio) else PAPER_BATCH
    for first in range(1, request.takes + 1, size):
        waiting = list(range(first, min(first + size, request.takes + 1)))
        for attempt in range(ATTEMPTS):
            rngs = [np.random.default_rng([request.seed, number, attempt]) for number in waiting]
            if not isinstance(model, Studio):
                pieces = write_as_published(model, request, rngs, report)
            else:
                pieces = write_studio(
                    repertoire, request, rngs, [strays[n] for n in waiting], report
                )
            for number, piece in list(zip(waiting, pieces, strict=True)):
                take = Take(request.finished(piece), request, number, request.seed)
                notes = places(piece.notes).tobytes()
                # The papers' models are shown as they are, copies and all.
                copies = isinstance(model, Studio) and len(take.borrowed_bars) >= COPIED_BARS
                alike = notes in heard or too_close(request, piece) or copies
                strays[number] += alike
                if attempt == ATTEMPTS - 1 or not (alike or off_key(request, piece)):
                    heard.add(notes)
                    takes.append(take)
                    waiting.remove(number)
            if not waiting:
                break
    return sorted(takes, key=lambda take: take.number)
