"""Sample the studio model. Takes are written side by side, a span of bars at a time.

Each span starts from a fresh cache that holds the bars just before it. The model therefore never
sees more than it saw in training, and time and memory grow in step with a take's length.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, pairwise

import numpy as np

from core.generate.loop import OnProgress, Span
from core.generate.repertoire import Repertoire
from core.generate.writer import Writer
from core.models.brief import FEATURE_STARTS, Cues
from core.models.controls import EDGES
from core.models.exported import Stepper, Steps
from core.models.words import MAX_GAP, REST, STEP, STEPS_PER_QUARTER
from core.music.metre import Floats, Ints

SPAN = 32 * STEPS_PER_QUARTER
"""Steps written from one cache, and steps of context before them. The first span is two long."""
MAX_CONTEXT_WORDS = 160
_PRESSED = [list(EDGES).index(name) for name in ("style", "peak")]
"""The controls that guidance presses on the model, by their columns among its features. The
family stays, so what is pressed is what sets a style apart, and not how its data set was made."""
_CLOSENESS, _LEAST_CLOSENESS = list(EDGES).index("closeness"), FEATURE_STARTS["closeness"]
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
            guidance = 1 + plan.emphasis * (guidance - 1)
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
        model: Stepper,
        writers: list[Writer],
        guidance: float,
        start: int,
        stop: int,
        settle: Callable[[Writer], None],
        report: Callable[[], None],
    ) -> None:
        self.settle, self.report, self.steps = settle, report, 0
        self.writers, self.guidance = writers, guidance
        self.start, self.stop = start, stop
        self.copies = 1 if guidance == 1 else 2
        tables = [writer.cues(start, stop) for writer in writers]
        self.table = Cues(*(self._rows(np.stack(column)) for column in zip(*tables, strict=True)))
        self.table.features[len(writers) :, :, _PRESSED] = 0
        self.row_numbers = np.arange(len(self.table.features))[:, None]
        self.model, self.previous, self.then = self._read_context(model)

    def unfinished(self) -> list[bool]:
        return [writer.now < self.stop for writer in self.writers]

    def keep(self, going: list[bool]) -> None:
        rows = self._rows(np.array(going))
        self.writers = list(compress(self.writers, going))
        self.row_numbers = self.row_numbers[rows]
        self.previous, self.then = self.previous[rows], self.then[rows]
        self.model.keep(rows)

    def step(self) -> None:
        cues = self._cues_at(np.array([[writer.now] for writer in self.writers]))
        if any(lowered := [writer.restraint() for writer in self.writers]):
            asked = cues.features[:, 0, _CLOSENESS]
            asked -= np.minimum(self._rows(np.array(lowered)), (asked - _LEAST_CLOSENESS).clip(0))
        self.previous, self.then = self._write_words(cues), cues.clock
        self.steps += 1
        finished = [writer for writer in self.writers if writer.now >= self.stop]
        for writer in finished:
            self.settle(writer)
        if finished or self.steps % REPORT_STEPS == 0:
            self.report()

    def _write_words(self, cues: Cues[np.ndarray]) -> Ints:
        """Have each writer choose and write one word. Returns them as [B, 1, 3]."""
        run, writers = self.model.run, self.writers
        words = np.empty((3, self.copies, len(writers)), np.int64)
        chosen = words.reshape(3, -1, 1)

        scores = self._guided(
            run("pitch", previous=self.previous, then=self.then, **cues._asdict()), 1
        )
        words[0] = pitches = list(map(Writer.choose_pitch, writers, scores))
        scores = self._guided(run("gap", chosen=chosen[0]), GAP_SHARE)
        words[1] = gaps = list(map(Writer.choose_gap, writers, scores, pitches))
        scores = self._guided(run("length", chosen=chosen[1]), LENGTH_SHARE)
        words[2] = lengths = list(map(Writer.choose_length, writers, scores, pitches))
        touches = run("touch", chosen=chosen[2]).tolist()
        for writer, word, touch in zip(
            writers, zip(pitches, gaps, lengths, strict=True), touches, strict=False
        ):
            writer.write(word, touch)
        return chosen.transpose(1, 2, 0).copy()

    def _read_context(self, model: Stepper) -> tuple[Steps, Ints, Floats]:
        """The model, once it has read what each take has so far; the last words; their clock."""
        contexts = [self._context(writer) for writer in self.writers]
        width = max(len(context) for context in contexts)
        padding = np.array([width - len(context) for context in contexts])
        # Padding is a rest at the first onset, which is just what comes before a first word.
        rows = np.zeros((len(contexts), max(width, 1), 4), np.int64)
        for row, context in zip(rows, contexts, strict=True):
            row[:, 3] = context[0, 3] if len(context) else self.start
            row[len(row) - len(context) :] = context if len(context) else row[:0]
        words, cues = self._rows(rows[..., :3]), self._cues_at(rows[..., 3])
        steps = model(self._rows(padding), words[:, :width], cues)
        return steps, words[:, -1:], cues.clock[:, -1:]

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

    def _rows(self, array: np.ndarray) -> np.ndarray:
        return array if self.copies == 1 else np.concatenate([array, array])

    def _cues_at(self, steps: Ints) -> Cues[np.ndarray]:
        """Cues for [writers, T] steps."""
        index = self.row_numbers, self._rows(steps - self.start)
        return Cues(*(column[index] for column in self.table))

    def _guided(self, scores: Floats, share: float) -> Floats:
        """[B, classes] to [writers, classes]."""
        scores = scores.astype(float)
        if self.copies == 1:
            return scores
        styled, plain = scores[: len(self.writers)], scores[len(self.writers) :]
        push = share * (self.guidance - 1) * (styled - plain)
        unlikely = styled < styled.max(1, keepdims=True) - PLAUSIBLE
        return styled + np.where(unlikely, push.clip(max=0), push)
