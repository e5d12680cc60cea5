"""Recast a piece in another metre, bar for bar and accent for accent."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from core.music.metre import QUARTER, Ints, Metre, lay_out
from core.music.notes import edited, moved
from core.music.piece import Piece, Tempo
from core.music.quantise import quantised

SIXTEENTH = QUARTER // 4


def rebarred(piece: Piece, metre: Metre) -> Piece:
    """The piece must be quantised. Notes for which the new bar has no place are left out."""
    olds, news = [], []
    for bar, (start, stop) in enumerate(pairwise(piece.grid.barlines.tolist())):
        source = piece.metres[max(bar, piece.first_bar)]
        # A pickup that was written as a short bar is the end of a whole one.
        missing = max(source.ticks - (stop - start), 0)
        for old, new in _anchors(source if missing else piece.metres[bar], metre):
            if old >= missing:
                olds.append(start + old - missing)
                news.append(bar * metre.ticks + new)
    end = len(piece.metres) * metre.ticks
    olds, news = [*olds, piece.end], [*news, end]

    def carried(ticks: Ints) -> Ints:
        bars, offsets = np.divmod(np.interp(ticks, olds, news), metre.ticks)
        # Triplets and 32nds survive where a beat keeps its length.
        unmoved = (offsets.round() - ticks) % (2 * SIXTEENTH) == 0
        spacing = np.where(unmoved, 1, SIXTEENTH)
        offsets = np.minimum((offsets / spacing).round() * spacing, metre.ticks)
        return (bars * metre.ticks + offsets).astype(np.int64)

    notes = piece.notes
    last_place = metre.ticks - SIXTEENTH // 2
    onsets = np.minimum(
        carried(notes["onset"]), piece.grid.bar_at(notes["onset"]) * metre.ticks + last_place
    )
    lengths = (carried(notes["onset"] + notes["length"]) - onsets).clip(SIXTEENTH // 2)
    recast = replace(
        piece,
        notes=moved(edited(notes, length=lengths), onsets),
        metres=(metre,) * len(piece.metres),
        tempos=tuple(
            Tempo(tick and int(carried(np.array(tick))), qpm) for tick, qpm in piece.tempos
        ),
        pedals=tuple(map(tuple, carried(np.array(piece.pedals).reshape(-1, 2)).tolist())),
    )
    return quantised(recast)


def _accents(metre: Metre) -> dict[int, int]:
    """How strong each sixteenth of a bar is."""
    grid = lay_out((metre,))
    levels = (range(0, metre.ticks, 2 * SIXTEENTH), grid.beats, grid.beats[grid.strong])
    return {
        tick: sum(tick in level for level in levels) for tick in range(0, metre.ticks, SIXTEENTH)
    }


@cache
def _anchors(source: Metre, target: Metre) -> list[tuple[int, int]]:
    """Pairs of ticks, one in a bar of each metre, that answer to each other."""
    old_accents, new_accents = _accents(source), _accents(target)

    def between(left: tuple[int, int], right: tuple[int, int]) -> Iterator[tuple[int, int]]:
        """The strongest old places go to the strongest new ones: by preference the later."""
        olds = [tick for tick in old_accents if left[0] < tick < right[0]]
        strongest = max(map(old_accents.__getitem__, olds), default=0)
        olds = [tick for tick in olds if old_accents[tick] == strongest]
        news = [tick for tick in new_accents if left[1] < tick < right[1]]
        news = sorted(sorted(news, key=new_accents.__getitem__)[::-1][: len(olds)])
        if olds and len(news) == len(olds):
            pairs = list(zip(olds, news, strict=True))
            yield from pairs
            for neighbours in pairwise([left, *pairs, right]):
                yield from between(*neighbours)

    return sorted([(0, 0), *between((0, 0), (source.ticks, target.ticks))])
