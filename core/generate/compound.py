"""Compose with the style paper's models, a compound word at a time."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from core.errors import InputError
from core.generate.checks import check_minutes, refuse_unhonoured
from core.generate.heat import Heat
from core.generate.loop import OnProgress, Span, sample
from core.generate.request import Compose, Request
from core.limits import MAX_QPM, MIN_QPM
from core.models.attention import Cache
from core.models.compound import BAR, FIELDS, NEW_BAR, PAD, PITCH, POSITION, SAME_BAR, decode
from core.models.sctg import StyleTransformer
from core.music.metre import COMMON_TIME, Floats
from core.music.notes import HIGHEST, LOWEST, edited, without_doubles, without_overlaps
from core.music.piece import Piece, Tempo

HEAT = Heat(1.0, 0.95)
MAX_BAR_WORDS = 96
UNHONOURED = {
    "key": "a key",
    "seconds": "a length in seconds",
    "chords": "chords",
    "form": "a form",
    "path": "a path",
    "ending": "an ending",
}
VELOCITY = 64
"""The words have none."""


def write_compound(
    model: StyleTransformer,
    request: Request,
    rngs: list[np.random.Generator],
    report: OnProgress,
) -> list[Piece]:
    request = _honoured(model, request)
    style = model.styles.index(request.stem.casefold())
    tempos = model.tempos[style].clamp(MIN_QPM, MAX_QPM).round().tolist()
    bars, qpm, _ = request.length(tempos[0])
    qpms = [qpm or float(rng.choice(tempos)) for rng in rngs]
    check_minutes(4 * bars / min(qpms))
    writers = [_Writer(bars, rng) for rng in rngs]
    sample(_spans(model, writers, style + 1, report))

    pieces = []
    for writer, qpm in zip(writers, qpms, strict=True):
        piece = Piece(decode(np.array(writer.words)), (COMMON_TIME,) * bars, (Tempo(0, qpm),))
        shift = writer.rng.integers(-5, 7) * model.config.white_keys
        notes = edited(
            piece.notes,
            length=np.minimum(piece.notes["length"], piece.end - piece.notes["onset"]),
            pitch=(piece.notes["pitch"] + shift).clip(LOWEST, HIGHEST),
            velocity=VELOCITY,
        )
        pieces.append(piece.with_notes(without_overlaps(without_doubles(notes))))
    return pieces


def _honoured(model: StyleTransformer, request: Request) -> Compose:
    if not isinstance(request, Compose):
        raise InputError("this model cannot vary or continue a theme; use the studio model")
    refuse_unhonoured([what for option, what in UNHONOURED.items() if getattr(request, option)])
    if request.stem.casefold() not in model.styles:
        known = ", ".join(model.styles) or "no style"
        raise InputError(f"this model has no style called {request.style!r}; it knows {known}")
    if request.metre != COMMON_TIME:
        raise InputError(f"this model writes only 4/4; the studio model can write {request.metre}")
    return request


class _Writer:
    """One take. It opens on a downbeat, and ends when the model asks for one bar too many."""

    def __init__(self, bars: int, rng: np.random.Generator) -> None:
        self.bars, self.rng = bars, rng
        self.words: list[list[int]] = []
        self.bar, self._in_bar = 0, 0

    @property
    def unfinished(self) -> bool:
        return self.bar <= self.bars

    def choose(self, field: int, logits: Floats, chosen: list[int]) -> int:
        if field in (BAR, POSITION) and not self.words:
            return 0
        if field == BAR and self._in_bar >= MAX_BAR_WORDS:
            return NEW_BAR
        allowed = np.arange(len(logits)) != PAD[field]
        if field == PITCH and self.words and chosen == [SAME_BAR, self.words[-1][POSITION]]:
            allowed[self.words[-1][PITCH]] = False
        return HEAT.draw(logits, allowed, self.rng)

    def write(self, word: list[int]) -> None:
        self.bar += word[BAR] == NEW_BAR
        self._in_bar = 1 + self._in_bar * (word[BAR] != NEW_BAR)
        if self.unfinished:
            self.words.append(word)


def _spans(
    model: StyleTransformer, writers: list[_Writer], style: int, report: OnProgress
) -> Iterator[Span]:
    while unfinished := [writer for writer in writers if writer.unfinished]:
        yield _Span(model, unfinished, style)
        report(min(writer.bar for writer in writers) / (writers[0].bars + 1))


class _Span(Span):
    """A header, the takes' last words, and then as many more as the model was trained to follow."""

    def __init__(self, model: StyleTransformer, writers: list[_Writer], style: int) -> None:
        self.model, self.writers = model, writers
        device, recalled = model.header.device, model.config.segment // 2
        self.styles = torch.full((len(writers),), style, device=device)
        self.cache = Cache(torch.zeros_like(self.styles))
        self.words = self._tensor([[PAD.tolist(), *w.words[-recalled:]] for w in writers])

    def unfinished(self) -> list[bool]:
        room = self.cache.length < self.model.config.segment
        return [room and writer.unfinished for writer in self.writers]

    def keep(self, going: list[bool]) -> None:
        rows = torch.tensor(going, device=self.styles.device)
        self.writers = list(compress(self.writers, going))
        self.words, self.styles = self.words[rows], self.styles[rows]
        self.cache.keep(rows)

    def step(self) -> None:
        state, previous = (
            self.model(self.words, self.styles, self.cache, self.model.config.emphasis)[:, -1:],
            self.words[:, -1:],
        )
        words: list[list[int]] = [[] for _ in self.writers]
        for field in range(len(FIELDS)):
            logits = self.model.logits(state, previous, self._tensor(words)[:, None])
            for writer, word, row in zip(
                self.writers, words, logits[:, 0].cpu().numpy(), strict=True
            ):
                word.append(writer.choose(field, row.astype(float), word))
        for writer, word in zip(self.writers, words, strict=True):
            writer.write(word)
        self.words = self._tensor(words)[:, None]

    def _tensor(self, rows: list) -> Tensor:
        return torch.tensor(rows, dtype=torch.int64, device=self.styles.device)
