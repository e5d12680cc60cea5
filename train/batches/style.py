"""The style paper's batches: runs of compound words, each with its song's style."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np
import torch

from core.learn.grouping import grouped
from core.learn.song import Song
from core.models import compound
from core.models.network import Network
from core.models.sctg import NO_STYLE, TEMPOS, StyleConfig, StyleTransformer
from core.music.metre import COMMON_TIME, Ints
from core.music.piece import DEFAULT_QPM
from core.styles import STYLES
from train.batches.drawing import draw_songs
from train.corpus import PAPER_QPM
from train.recipe import Batch, Recipe

SHORT_RUN, WHOLE_SEGMENTS = 48, 0.12
"""Deep into a segment its notes give the style away, and the label teaches nothing."""
Run = tuple[Ints, int]
"""Words, and their style."""


def paper_segments(song: Song) -> list[Ints]:
    """As MidiBERT cuts them: only Pianist8 drops a short remainder."""
    words = compound.encode(song.piece.notes, song.piece.grid)
    return compound.segments(words, compound.SEGMENT // 2 if song.source == "pianist8" else 1)


@dataclass(frozen=True, kw_only=True)
class StyleRecipe(Recipe):
    """Beat-aligned music in C major or A minor, cut at random."""

    network: type[Network] = StyleTransformer
    sizes: StyleConfig
    labelled: bool = True
    """Without labels it makes a start that several systems can share."""

    needs: str = "4/4 songs of EMOPIA+, Pianist8 or your own styles"

    def usable(self, song: Song) -> bool:
        in_common_time = song.piece.metres.count(COMMON_TIME) >= 0.9 * len(song.piece.metres)
        return super().usable(song) and in_common_time and bool(song.style or not self.labelled)

    def build(self, songs: list[Song], start: Network | None) -> Network:
        """Its styles are those of its songs. From a start it takes its sizes and what fits."""
        styles = _styles(songs) if self.labelled else []
        config = start.config if isinstance(start, StyleTransformer) else self.sizes
        switches = {
            name: on for name, on in asdict(self.sizes).items() if name.startswith("style_")
        }
        model = StyleTransformer(replace(config, styles=styles, **switches))
        if isinstance(start, StyleTransformer):
            learned = start.state_dict()
            if list(start.styles) != styles:
                # Every style sets out a random step away from none.
                rows = learned["tables.5.weight"][NO_STYLE] + model.state_dict()["tables.5.weight"]
                rows[NO_STYLE] = learned["tables.5.weight"][NO_STYLE]
                learned["tables.5.weight"] = rows
            model.load_state_dict(learned | {"tempos": model.tempos})
        for row, style in zip(model.tempos, styles, strict=True):
            qpms = [song.piece.qpm or DEFAULT_QPM for song in songs if song.style == style]
            row[:] = torch.from_numpy(np.quantile(qpms, (np.arange(TEMPOS) + 0.5) / TEMPOS))
        return model

    def batches(
        self, model: Network, songs: list[Song], rng: np.random.Generator
    ) -> Iterator[Batch]:
        assert isinstance(model, StyleTransformer)
        numbers = {style: number for number, style in enumerate(model.styles, 1)}
        for runs in self._groups(songs, numbers, model.config.segment, rng):
            words = np.tile(compound.PAD, (len(runs), self._padded_length(runs), 1))
            for row, (run, _) in zip(words, runs, strict=True):
                row[: len(run)] = run
            tensors = torch.from_numpy(words), torch.tensor([style for _, style in runs])
            yield Batch(sum(len(run) for run, _ in runs), tensors)

    def _padded_length(self, runs: list[Run]) -> int:
        return max(len(run) for run, _ in runs)

    def _groups(
        self, songs: list[Song], numbers: dict[str, int], segment: int, rng: np.random.Generator
    ) -> Iterator[list[Run]]:
        encoded: dict[int, Ints] = {}

        def cut(song: Song) -> Run:
            if id(song) not in encoded:
                white = song.piece.transposed(song.piece.key.to_white_keys)
                encoded[id(song)] = compound.encode(white.notes, white.grid).astype(np.int8)
            words = encoded[id(song)]
            size = segment if not self.labelled or rng.random() < WHOLE_SEGMENTS else SHORT_RUN
            start = rng.integers(max(len(words) - size, 0) + 1)
            return words[start : start + size], numbers.get(song.style or "", NO_STYLE)

        runs = map(cut, draw_songs(songs, self.sources, rng))
        return grouped(runs, lambda run: len(run[0]), self.batch_words)


@dataclass(frozen=True, kw_only=True)
class PaperStyleRecipe(StyleRecipe):
    """The paper's own diet: the same segments in every epoch, padded to full length."""

    needs: str = "the raw EMOPIA or Pianist8, in the paper's own corpus"
    epochs: int = 800

    def usable(self, song: Song) -> bool:
        return super().usable(song) and song.unsure_bars and song.piece.qpm == PAPER_QPM

    def length(self, songs: list[Song]) -> int:
        segments = sum(len(paper_segments(song)) for song in songs)
        return self.epochs * -(-segments * compound.SEGMENT // self.batch_words)

    def _padded_length(self, runs: list[Run]) -> int:
        return compound.SEGMENT

    def _groups(
        self, songs: list[Song], numbers: dict[str, int], segment: int, rng: np.random.Generator
    ) -> Iterator[list[Run]]:
        runs = [
            (run, numbers.get(song.style or "", NO_STYLE))
            for song in songs
            for run in paper_segments(song)
        ]
        size = max(self.batch_words // compound.SEGMENT, 1)
        while True:
            order = rng.permutation(len(runs))
            for first in range(0, len(runs), size):
                yield [runs[index] for index in order[first : first + size]]


def _styles(songs: list[Song]) -> list[str]:
    found = {song.style for song in songs if song.style}
    return [style for style in STYLES if style in found] + sorted(found - set(STYLES))
