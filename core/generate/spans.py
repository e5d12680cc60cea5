"""Sample the studio model. Takes are written side by side, a span of bars at a time.

Each span starts from a fresh cache that holds the bars just before it. The model therefore never
sees more than it saw in training, and time and memory grow in step with a take's length.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, pairwise

import numpy as np
import torch
from torch import Tensor

from core.generate.loop import OnProgress, Span
from core.generate.repertoire import Repertoire
from core.generate.writer import Writer
from core.models.attention import Cache
from core.models.brief import Cues
from core.models.controls import EDGES
from core.models.studio import Studio, preceding
from core.models.words import MAX_GAP, REST, STEP, STEPS_PER_QUARTER
from core.music.metre import Floats, Ints

SPAN = 32 * STEPS_PER_QUARTER
"""Steps written from one cache, and steps of context before them. The first span is two long."""
MAX_CONTEXT_WORDS = 160
_PRESSED = [list(EDGES).index(name) for name in ("style", "peak")]
"""The controls that guidance presses on the model, by their columns among its features."""
GAP_SHARE, LENGTH_SHARE = 0.5, 0.8
"""Of the guidance that pitches get. With all of it, textures thin out and blur."""
REWRITES = 2
REPORT_STEPS = 8
PLAUSIBLE = 5.0
"""Guidance cannot raise a class that lies this many nats below the likeliest."""


def studio_spans(
    repertoire: Repertoire, writers: Sequence[Writer], on_progress: OnProgress
) -> Iterator[Span]:
    """The spans that write every take to its end. Takes must share their bars and turns.

    Under guidance a span is also run without its style and contour, and pushed away from that. A
    span that copies is written again. `on_progress` is called every few steps, and whenever more
    of a take is settled; it may raise in order to stop the work.
    """
    plan = writers[0].plan
    barlines = (plan.brief.grid.barlines - plan.origin) // STEP
    start, end = min(writer.now for writer in writers), plan.frame.end // STEP
    turns = {max(tick // STEP, start): name for tick, name in plan.turns.items()}
    # A return can be cued only once its source is written, so it opens a span. The one that
    # follows a loop's end has to be seen from the last bar.
    returns = {back.start for writer in writers for back in writer.plan.returns}
    openings = {tick if tick < plan.frame.end else plan.frame.grid.barlines[-2] for tick in returns}
    regular = range(start + SPAN * (1 if len(plan.past) else 2), end, SPAN)
    edges = sorted({*regular, *turns, *(int(tick) // STEP for tick in openings), end})
    earliest = int(barlines[0]) if len(plan.past) else start
    furthest = [start] * len(writers)

    def report() -> None:
        furthest[:] = (min(max(at, w.now), end) for at, w in zip(furthest, writers, strict=True))
        on_progress((sum(furthest) / len(writers) - start) / (end - start))

    for begin, stop in pairwise(edge for edge in edges if edge >= start):
        if begin in turns:
            model, guidance = repertoire.voice(turns[begin])
            earliest = earliest if begin == start else begin - 1  # or the old texture would go on
        context = int(barlines[barlines.searchsorted(max(stop - 2 * SPAN, earliest), "right") - 1])
        marks = {writer: writer.mark() for writer in writers if writer.now < stop}
        for rewrites_left in reversed(range(REWRITES + 1)):
            if marks:
                settle = partial(_settle, begin=begin, may_rewrite=rewrites_left > 0)
                yield _Span(model, list(marks), guidance, context, stop, settle, report)
            marks = {writer: mark for writer, mark in marks.items() if writer.settled < stop}
            for writer, mark in marks.items():
                writer.rewind(mark)


def _settle(writer: Writer, begin: int, may_rewrite: bool) -> None:
    if not (may_rewrite and writer.has_copied(begin)):
        writer.settled = writer.now


class _Span(Span):
    """A batch of B rows: one for each writer and, under guidance, one more without its style."""

    def __init__(
        self,
        model: Studio,
        writers: list[Writer],
        guidance: float,
        start: int,
        stop: int,
        settle: Callable[[Writer], None],
        report: Callable[[], None],
    ) -> None:
        self.settle, self.report, self.steps = settle, report, 0
        self.model, self.writers, self.guidance = model, writers, guidance
        self.start, self.stop = start, stop
        self.copies = 1 if guidance == 1 else 2
        self.device = model.pitches.device
        tables = [writer.cues(start, stop) for writer in writers]
        self.table = Cues(*(self._rows(np.stack(column)) for column in zip(*tables, strict=True)))
        self.table.features[len(writers) :, :, _PRESSED] = 0
        self.row_numbers = torch.arange(len(self.table.features), device=self.device)[:, None]
        self.cache, self.previous, self.then = self._read_context()

    def unfinished(self) -> list[bool]:
        return [writer.now < self.stop for writer in self.writers]

    def keep(self, going: list[bool]) -> None:
        rows = self._rows(np.array(going))
        self.writers = list(compress(self.writers, going))
        self.row_numbers = self.row_numbers[rows]
        self.previous, self.then = self.previous[rows], self.then[rows]
        self.cache.keep(rows)

    def step(self) -> None:
        cues = self._cues_at(np.array([[writer.now] for writer in self.writers]))
        state = self.model(self.previous, self.then, cues, self.cache)
        self.previous, self.then = self._write_words(state, self.previous, cues), cues.clock
        self.steps += 1
        finished = [writer for writer in self.writers if writer.now >= self.stop]
        for writer in finished:
            self.settle(writer)
        if finished or self.steps % REPORT_STEPS == 0:
            self.report()

    def _write_words(self, state: Tensor, previous: Tensor, cues: Cues[Tensor]) -> Tensor:
        """Have each writer choose and write one word. Returns them as [B, 1, 3]."""
        model, writers = self.model, list(enumerate(self.writers))
        words = np.zeros((3, len(writers), 1), np.int64)
        pitches, gaps, lengths = words[..., 0]

        logits = self._guided(model.pitch_logits(state, previous, cues), 1)
        pitches[:] = [writer.choose_pitch(logits[i]) for i, writer in writers]
        state = model.after_pitch(state, self._rows(words[0]), previous, cues)
        logits = self._guided(model.gap_logits(state, cues), GAP_SHARE)
        gaps[:] = [writer.choose_gap(logits[i], pitches[i]) for i, writer in writers]
        state = model.after_gap(state, self._rows(words[1]))
        logits = self._guided(model.length_head(state), LENGTH_SHARE)
        lengths[:] = [writer.choose_length(logits[i], pitches[i]) for i, writer in writers]

        written = self._rows(words.transpose(1, 2, 0))
        touches = model.velocity(state, written[..., 2])[:, 0].tolist()
        for i, writer in writers:
            writer.write((int(pitches[i]), int(gaps[i]), int(lengths[i])), touches[i])
        return written

    def _read_context(self) -> tuple[Cache, Tensor, Tensor]:
        """A cache of what each take has so far, the last words, and their clock."""
        contexts = [self._context(writer) for writer in self.writers]
        width = max(len(context) for context in contexts)
        padding = np.array([width - len(context) for context in contexts])
        cache = Cache(self._rows(padding))
        # Padding is a rest at the first onset, which is just what comes before a first word.
        rows = np.zeros((len(contexts), max(width, 1), 4), np.int64)
        for row, context in zip(rows, contexts, strict=True):
            row[:, 3] = context[0, 3] if len(context) else self.start
            row[len(row) - len(context) :] = context if len(context) else row[:0]
        words, cues = self._rows(rows[..., :3]), self._cues_at(rows[..., 3])
        if width:
            self.model(*preceding(words, cues.clock), cues, cache)
        return cache, words[:, -1:], cues.clock[:, -1:]

    def _context(self, writer: Writer) -> Ints:
        """Rows of (pitch, gap, length, onset) that read as a passage of their own."""
        if not writer.words:
            return np.empty((0, 4), np.int64)
        crowded = writer.onsets[-MAX_CONTEXT_WORDS:][0]
        first = bisect_left(writer.onsets, max(self.start, crowded))
        rows = [
            (*word, at)
            for word, at in zip(writer.words[first:], writer.onsets[first:], strict=True)
        ]
        if not rows or rows[0][0] != REST:
            onset = rows[0][3] if rows else writer.now
            gap = min(onset - self.start, MAX_GAP) if crowded <= self.start else 0
            rows.insert(0, (REST, gap, 0, onset - gap))
        return np.array(rows)

    def _rows(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.concatenate([array] * self.copies)).to(self.device)

    def _cues_at(self, steps: Ints) -> Cues[Tensor]:
        """Cues for [writers, T] steps."""
        index = self.row_numbers, self._rows(steps - self.start)
        return Cues(*(column[index] for column in self.table))

    def _guided(self, logits: Tensor, share: float) -> Floats:
        """[B, 1, classes] to [writers, classes]."""
        scores = logits[:, 0].log_softmax(-1).cpu().numpy().astype(float)
        if self.copies == 1:
            return scores
        styled, plain = scores[: len(self.writers)], scores[len(self.writers) :]
        push = share * (self.guidance - 1) * (styled - plain)
        unlikely = styled < styled.max(1, keepdims=True) - PLAUSIBLE
        return styled + np.where(unlikely, push.clip(max=0), push)
