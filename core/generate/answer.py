"""Answer a request with any model. Every interface comes through `generate`."""

from collections import Counter
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np

from core.generate.listener import Draft, Listener
from core.generate.loop import OnProgress
from core.generate.repertoire import Repertoire
from core.generate.request import DEFAULT_TAKES, Request, Vary
from core.generate.reworking import Layers, Suite
from core.generate.settings import settings_of
from core.generate.studio import off_key, too_close, write_studio
from core.generate.systems import load_model, write_as_published
from core.generate.take import Take
from core.measure.originality import COPIED_BARS
from core.measure.variation import shared_notes
from core.models.shipped import MODELS
from core.music.notes import places

STUDIO_BATCH, PAPER_BATCH = 25, 100
ATTEMPTS = 4
"""How often a take is written before one that is too like other music is accepted. An outright
copy of the theme or of another take gets twice as many tries."""


def generate(
    request: Request, model: str = "studio", on_progress: OnProgress | None = None
) -> list[Take]:
    """The request's takes. `on_progress` is told the share that is written, or is a `Listener`."""
    listener = on_progress or Listener()
    if not isinstance(listener, Listener):
        listener = Listener(listener)
    listener.on_request(request)
    repertoire = Repertoire(load_model(model), listener)
    settings = settings_of(request) | ({"model": model} if model in MODELS else {})
    if not repertoire.weights.is_studio:
        settings.pop("closeness", None)  # it has no such dial
    usual = 1 if isinstance(request, Layers | Suite) else DEFAULT_TAKES
    takes: dict[int, Take] = {}

    def hand_over(slot: int, take: Take) -> None:
        enough = {"takes": take.number} if take.number > usual else {}
        takes[slot] = replace(take, settings=settings | enough)
        listener.on_take(slot, takes[slot])

    if isinstance(request, Layers | Suite):
        _write_parts(repertoire, request, replace(listener, on_take=hand_over))
    else:
        _write(repertoire, request, replace(listener, on_take=hand_over))
    return [takes[slot] for slot in sorted(takes)]


def _write_parts(repertoire: Repertoire, request: Layers | Suite, listener: Listener) -> None:
    parts, on_draft = request.parts, listener.on_draft
    if repertoire.weights.is_studio:
        for name in filter(None, (part.style for part in parts)):
            repertoire.style(name)  # an unknown one is refused before any work is done
    rows: list[list[Take]] = [[] for _ in range(request.takes)]

    def report(done: int, share: float) -> None:
        listener((done + share) / len(parts))

    def show(slot: int, draft: Draft) -> None:
        assert on_draft
        if isinstance(request, Layers):
            on_draft(slot * len(parts) + len(rows[slot]), draft)
        else:
            whole = request.whole([*(take.piece for take in rows[slot]), draft.piece])
            on_draft(slot, Draft(whole, whole.end - draft.piece.end + draft.ready))

    def keep(slot: int, take: Take) -> None:
        rows[slot].append(take)

    for done, part in enumerate(parts):
        each = Listener(partial(report, done), on_draft=on_draft and show, on_take=keep)
        _write(repertoire, part, each)
    for slot, row in enumerate(rows):
        pieces = tuple(take.piece for take in row)
        if isinstance(request, Suite):
            closeness = fmean(take.closeness or 0 for take in row)
            whole = Take(request.whole(pieces), request, slot + 1, request.seed, closeness)
            listener.on_take(slot, whole)
        else:
            for index, take in enumerate(row, slot * len(parts)):
                listener.on_take(index, replace(take, seed=request.seed, layers=pieces))


def _write(repertoire: Repertoire, request: Request, listener: Listener) -> None:
    strays: Counter[int] = Counter()
    model, on_draft, done = repertoire.weights, listener.on_draft, 0
    heard = {places(request.passage.notes).tobytes()} if isinstance(request, Vary) else set()

    def report(share: float) -> None:
        listener((done + share * len(waiting)) / request.takes)

    def show(index: int, draft: Draft) -> None:
        assert on_draft
        whole = request.finished(draft.piece)
        ready = whole.end if draft.ready >= draft.piece.end else request.entry + draft.ready
        on_draft(waiting[index] - 1, Draft(whole, ready))

    size = STUDIO_BATCH if model.is_studio else PAPER_BATCH
    for first in range(1, request.takes + 1, size):
        waiting = list(range(first, min(first + size, request.takes + 1)))
        for attempt in range(2 * ATTEMPTS):
            rngs = [np.random.default_rng([request.seed, number, attempt]) for number in waiting]
            if not model.is_studio:
                pieces = write_as_published(model, request, rngs, report)
            else:
                counts = [strays[number] for number in waiting]
                pieces = write_studio(repertoire, request, rngs, counts, report, on_draft and show)
            for number, piece in list(zip(waiting, pieces, strict=True)):
                shared = shared_notes(request.passage, piece) if isinstance(request, Vary) else None
                take = Take(request.finished(piece), request, number, request.seed, shared)
                notes = places(piece.notes).tobytes()
                # The papers' models are shown as they are, copies and all.
                ours = model.is_studio
                copies = ours and (too_close(take) or len(take.borrowed_bars) >= COPIED_BARS)
                alike = notes in heard or copies
                strays[number] += alike
                tries = 2 * ATTEMPTS if ours and notes in heard else ATTEMPTS
                if attempt >= tries - 1 or not (alike or (ours and off_key(request, piece))):
                    heard.add(notes)
                    waiting.remove(number)
                    done += 1
                    listener.on_take(number - 1, take)
            if not waiting:
                break
