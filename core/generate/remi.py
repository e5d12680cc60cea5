"""Vary a theme with the variation paper's Transformers, a REMI token at a time.

A theme is taken in sections as long as those that the model was trained on. Each begins with the
measure before it, which the take has already written.
"""

from collections import deque
from collections.abc import Iterator
from itertools import compress

import numpy as np
import torch

from core.generate.heat import Heat
from core.generate.loop import OnProgress, Span, sample
from core.generate.measures import MOST_SHARED, in_place_of, theme_of
from core.generate.request import Request
from core.models import remi
from core.models.attention import Cache
from core.models.remi import BAR, DURATION, PITCH, POSITION, SIZE, TEMPO, VELOCITY
from core.models.variation import VariationTransformer
from core.models.words import STEP
from core.music.metre import Floats, Ints
from core.music.notes import LOWEST, between, places
from core.music.piece import DEFAULT_QPM, Piece

TOP_P = 0.9
SPARE_NOTES = 8
"""A measure has at most this many notes more than twice the theme's."""
REPORT_STEPS = 16


def write_remi(
    model: VariationTransformer,
    request: Request,
    rngs: list[np.random.Generator],
    report: OnProgress,
) -> list[Piece]:
    theme = _Theme(theme_of(request))
    writers = [_Writer(theme, Heat(model.config.temperature, TOP_P), rng) for rng in rngs]
    sample(_spans(model, theme, writers, report))
    written = (map(remi.decode, map(np.array, w.measures), theme.measures) for w in writers)
    return [in_place_of(theme.piece, np.concatenate(list(notes))) for notes in written]


class _Theme:
    def __init__(self, piece: Piece) -> None:
        self.piece, self.measures = piece, remi.measures_of(piece)
        self.tokens = [remi.encode(piece.notes, measure) for measure in self.measures]
        self.counts = [len(between(piece.notes, m.start, m.stop)) for m in self.measures]
        self.places = set(places(piece.notes).tolist())
        self.first_onset = int(piece.notes["onset"][0])
        self.due = np.cumsum(self.counts).tolist()
        """Its notes up to the end of each measure."""


class _Writer:
    """One take. The grammar is a mask: time moves forward and stays within the measure, a chord
    runs downwards, and a note is a pitch, a velocity and a duration."""

    def __init__(self, theme: _Theme, heat: Heat, rng: np.random.Generator) -> None:
        self.theme, self.heat, self.rng = theme, heat, rng
        self.measures: list[list[int]] = []
        self._open = [BAR]
        self._tick, self._ceiling = -1, VELOCITY
        self._notes, self._shared, self._in_measure = 0, 0, 0

    def write(self, logits: Floats) -> int:
        token = self.heat.draw(logits, self._allowed(), self.rng)
        if token == BAR:
            self.measures.append(self._open)
            self._open, self._in_measure = [], 0
        elif token < TEMPO:
            origin = self.theme.measures[len(self.measures)].origin
            self._tick, self._ceiling = origin + (token - POSITION) * STEP, VELOCITY
        elif token < VELOCITY:
            self._shared += self._place(token) in self.theme.places
            self._notes, self._in_measure = self._notes + 1, self._in_measure + 1
            self._ceiling = token
        self._open.append(token)
        return token

    def _allowed(self) -> np.ndarray:
        allowed, last = np.zeros(SIZE, bool), self._open[-1]
        if PITCH <= last < DURATION:
            allowed[slice(VELOCITY, DURATION) if last < VELOCITY else slice(DURATION, SIZE)] = True
            return allowed
        number = len(self.measures)
        (origin, start, stop), count = self.theme.measures[number], self.theme.counts[number]
        room = self._in_measure < 2 * count + SPARE_NOTES
        if last != BAR and room:
            allowed[PITCH : self._ceiling] = True
            if 2 * (self._shared + 1) > MOST_SHARED * (self.theme.due[number] + self._notes + 1):
                fresh = (self._place(t) not in self.theme.places for t in range(PITCH, VELOCITY))
                unshared = allowed[PITCH:VELOCITY] & np.fromiter(fresh, bool)
                if unshared.any() or last >= DURATION:
                    allowed[PITCH:VELOCITY] = unshared
        if POSITION <= last < TEMPO:
            return allowed
        if not self._notes:  # so that it has the theme's pickup
            allowed[POSITION + (self.theme.first_onset - origin) // STEP] = True
            return allowed
        first = (max(start, self._tick + STEP) - origin) // STEP
        allowed[POSITION + first : POSITION + (stop - origin) // STEP] = room
        allowed[BAR] = bool(self._in_measure or not count or not allowed.any())
        return allowed

    def _place(self, token: int) -> int:
        return self._tick * 128 + token - PITCH + LOWEST


def _spans(
    model: VariationTransformer, theme: _Theme, writers: list[_Writer], report: OnProgress
) -> Iterator[Span]:
    sizes, done = np.cumsum([0, *map(len, theme.tokens)]), 0
    while done < len(theme.measures):
        first = max(done - 1, 0)
        fitting = int(sizes.searchsorted(sizes[first] + model.config.section, "right")) - 1
        if fitting <= done:  # there is no room for the measure before
            first, fitting = done, done + 1
        yield _Span(model, theme, writers, range(first, fitting), report)
        done = fitting


class _Span(Span):
    """The takes' prompts differ in length. What they all have is read at once, and each is then fed
    the rest of its own before it goes on."""

    def __init__(
        self,
        model: VariationTransformer,
        theme: _Theme,
        writers: list[_Writer],
        section: range,
        report: OnProgress,
    ) -> None:
        self.model, self.writers, self.section, self.report = model, writers, section, report
        self.device, self.total = model.head.weight.device, len(theme.measures)
        qpm, shown = theme.piece.qpm or DEFAULT_QPM, theme.tokens[section.start : section.stop]
        prompts = [
            remi.row(shown, list(map(np.array, w.measures[section.start :])), (qpm, qpm))
            for w in writers
        ]
        common = min(map(len, prompts))
        self.waiting = [deque(prompt[common:].tolist()) for prompt in prompts]
        self.tokens = self._tensor(np.stack([prompt[:common] for prompt in prompts]))
        self.cache = Cache(torch.zeros_like(self.tokens[:, 0]))

    def unfinished(self) -> list[bool]:
        return [len(writer.measures) < self.section.stop for writer in self.writers]

    def keep(self, going: list[bool]) -> None:
        rows = torch.tensor(going, device=self.device)
        self.writers = list(compress(self.writers, going))
        self.waiting = list(compress(self.waiting, going))
        self.tokens = self.tokens[rows]
        self.cache.keep(rows)

    def step(self) -> None:
        logits = self.model(self.tokens, self.cache)[:, -1].cpu().numpy()
        chosen = [
            waiting.popleft() if waiting else writer.write(row)
            for writer, waiting, row in zip(self.writers, self.waiting, logits, strict=True)
        ]
        self.tokens = torch.cat([self.tokens, self._tensor(np.array(chosen))[:, None]], 1)
        if self.cache.length % REPORT_STEPS == 0:
            self.report(self.section.start / self.total)

    def _tensor(self, tokens: Ints) -> torch.Tensor:
        return torch.from_numpy(tokens).to(self.device)
