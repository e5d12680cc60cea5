"""Write takes with the studio model: plan each, sample them together, and perform them."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from time import monotonic

import numpy as np

from core.generate.checks import check_minutes
from core.generate.compose import plan_continuation, plan_piece
from core.generate.habits import Style
from core.generate.listener import Draft
from core.generate.loop import OnProgress, sample
from core.generate.perform import performed
from core.generate.plan import Plan
from core.generate.repertoire import Repertoire
from core.generate.request import Compose, Request, Vary
from core.generate.reworking import Continue
from core.generate.spans import studio_spans
from core.generate.take import Take
from core.generate.vary import plan_variation, subject_of
from core.generate.writer import Writer
from core.models.words import STEP
from core.music.keys import find_key
from core.music.notes import between
from core.music.piece import Piece

BORROWED = ("pop", "calm", "sad")
"""The styles whose chords a continuation draws on when it is given none."""
DRAFTING_SHARE = 0.08
OnDraft = Callable[[int, Draft], None]
Planner = Callable[[np.random.Generator], Plan]


def write_studio(
    repertoire: Repertoire,
    request: Request,
    rngs: list[np.random.Generator],
    strays: list[int],
    report: OnProgress,
    on_draft: OnDraft | None = None,
) -> list[Piece]:
    """`strays` says for each take how often it has come out too like other music."""
    names = request.styles or (BORROWED if isinstance(request, Continue) else ())
    styles = {name: repertoire.style(name) for name in names}
    planners = {count: _planner(_further(request, count), styles) for count in set(strays)}
    writers = [Writer(_checked(planners[n](rng)), rng) for n, rng in zip(strays, rngs, strict=True)]
    if on_draft:
        report = _Drafting(writers, report, on_draft)
    sample(studio_spans(repertoire, writers, report))
    return [performed(writer.notes(), writer.plan, writer.rng) for writer in writers]


class _Drafting:
    """A progress callback that also shows each take so far, at a bounded share of the time."""

    def __init__(self, writers: list[Writer], report: OnProgress, on_draft: OnDraft) -> None:
        self.writers, self.report, self.on_draft = writers, report, on_draft
        self.shown, self.due = [0] * len(writers), 0.0

    def __call__(self, share: float) -> None:
        self.report(share)
        if (start := monotonic()) < self.due and share < 1:
            return
        for index, writer in enumerate(self.writers):
            plan, barlines = writer.plan, writer.plan.frame.grid.barlines
            ready = int(barlines[barlines.searchsorted(writer.now * STEP, "right") - 1])
            if ready <= self.shown[index]:
                continue
            notes, unfinished = between(writer.notes(), 0, ready), ready < plan.frame.end
            if unfinished:
                if len(np.unique(plan.frame.grid.bar_at(notes["onset"]))) < 2:
                    continue  # by itself, a pickup would pass for bar 1
                plan = replace(plan, release=0)  # its latest chord is not the last
            self.shown[index] = ready
            self.on_draft(index, Draft(performed(notes, plan, deepcopy(writer.rng)), ready))
        self.due = start + (monotonic() - start) / DRAFTING_SHARE


def _further(request: Request, strays: int) -> Request:
    """By small steps near the ends of the dial, or a light touch would turn into a heavy one."""
    if strays and isinstance(request, Vary):
        step = max(0.55 * request.closeness * (1 - request.closeness), 0.03)
        return replace(request, closeness=max(request.closeness - step * strays, 0))
    return request


def off_key(request: Request, piece: Piece) -> bool:
    """Whether a plain variation's notes imply another key than its theme's do."""
    if type(request) is not Vary or request.style or request.technique or request.closeness < 0.5:
        return False
    return find_key(piece.notes) != find_key(request.passage.notes)


def too_close(take: Take) -> bool:
    """A plain theme is easy to predict, so the model keeps more of it than it was asked to."""
    request = take.request
    if not isinstance(request, Vary) or request.keep or request.technique:
        return False
    return (take.closeness or 0) > max(request.closeness + 0.1, 0.5)


def _planner(request: Request, styles: Mapping[str, Style]) -> Planner:
    if isinstance(request, Vary):
        return partial(plan_variation, subject_of(request), styles.get(request.style or ""))
    if isinstance(request, Continue):
        return partial(plan_continuation, request, styles)
    assert isinstance(request, Compose)
    return partial(plan_piece, request, styles)


def _checked(plan: Plan) -> Plan:
    check_minutes(float(plan.frame.seconds_at(plan.release)) / 60 - 1e-3)
    return plan
