"""The judge, which names the style of a passage. It scores models, and never steers one.

It is MidiBERT-Piano (Chou et al., 2021) scaled down: one compound word for each note, a
bidirectional Transformer with relative positions, masked pre-training, and a head that pools with
four attention maps. Like MidiBERT on these data sets it goes by clock time, and is blind to
velocity. Two fields spare a small model what a large one would work out: the time since the last
note replaces bar and position, and the scale degree is given.

Shapes: B batch, T time, D width, K fields.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from core.models.attention import Clocks, Context, RotaryAttention
from core.models.blocks import Block, Stack
from core.models.network import Network, Sizes, head, table
from core.music.keys import find_key
from core.music.metre import Ints
from core.music.piece import Piece
from core.styles import FAMILIES, STYLES

MAX_WORDS = 512
GAP_EDGES, LENGTH_EDGES = np.geomspace(0.03, 3, 23), np.geomspace(0.06, 6, 19)
"""In seconds."""
FIELDS = {"gap": len(GAP_EDGES) + 1, "pitch": 128, "length": len(LENGTH_EDGES) + 1, "degree": 12}
ABSENT = -100
"""Padding, a word that is not scored, or no style."""
PERIODS = ((3, 5, 8, 13, 21, 37, 64, 128, 300, 1100),)
MAPS, ASKED_EVERY = 4, 3


def judged_words(piece: Piece, stretch: float = 1) -> Ints:
    """[T, K] for the first `MAX_WORDS` of these quantised notes, played `stretch` times as slow."""
    notes = piece.notes[:MAX_WORDS]
    starts, ends = stretch * piece.seconds_at([notes["onset"], notes["onset"] + notes["length"]])
    return np.column_stack(
        [
            GAP_EDGES.searchsorted(np.diff(starts, prepend=starts[0])),
            notes["pitch"],
            LENGTH_EDGES.searchsorted(ends - starts),
            (notes["pitch"] + find_key(notes).to_white_keys) % 12,
        ]
    )


class Judge(Network):
    kind = "judge"
    rivals: Tensor

    def __init__(self, config: Sizes) -> None:
        super().__init__(config)
        width = config.width
        # Each table's last row stands for a masked word.
        self.tables = nn.ModuleList(table(size + 1, width // 2, 1) for size in FIELDS.values())
        self.project = nn.Linear(len(FIELDS) * (width // 2), width)
        self.clocks = Clocks(width // config.heads, PERIODS)
        self.stack = Stack(
            Block(RotaryAttention(width, config.heads), width, config.hidden, config.dropout)
            for _ in range(config.layers)
        )
        self.unmask = head(width, sum(FIELDS.values()))
        self.maps = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, MAPS))
        self.verdict = nn.Sequential(
            nn.Linear(MAPS * width, width), nn.Dropout(config.dropout), head(width, len(STYLES))
        )
        rivals = [
            [any({a, b} <= set(f) for f in FAMILIES.values()) for a in STYLES] for b in STYLES
        ]
        self.register_buffer("rivals", torch.tensor(rivals), persistent=False)

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's state [B, T, D], and each passage's logits for all styles."""
        present = words[..., 0] != ABSENT
        fields = zip(self.tables, words.clamp(min=0).unbind(-1), strict=True)
        x = self.project(torch.cat([embed(field) for embed, field in fields], -1))
        count = torch.arange(x.shape[1], device=x.device).expand(2, 1, -1)[..., None]
        states = self.stack(x, Context(self.clocks(count), present=present))
        maps = self.maps(states).masked_fill(~present[..., None], -torch.inf).softmax(1)
        return states, self.verdict((maps.mT @ states).flatten(1))

    def losses(self, words: Tensor, hidden: Tensor, styles: Tensor) -> dict[str, Tensor]:
        """`hidden` [B, T, K] holds the true words where `words` are masked.

        Single words are asked for the style too. A pooled verdict alone is soon right about every
        training song, by some one trait of it, and then learns no more.
        """
        states, logits = self(words)
        masked = hidden[..., 0] != ABSENT
        guesses = self.unmask(states[masked]).float().split(list(FIELDS.values()), -1)
        losses = {
            name: F.cross_entropy(guess, truth)
            for name, guess, truth in zip(FIELDS, guesses, hidden[masked].T, strict=True)
        }
        alone = self.verdict(states[:, ::ASKED_EVERY].tile(MAPS)).flatten(0, 1)
        theirs = styles[:, None].where(words[:, ::ASKED_EVERY, 0] != ABSENT, ABSENT).flatten()
        style, mistakes = self._errors(logits, styles)
        word_style, _ = self._errors(alone, theirs)
        return losses | {"style": style, "word_style": word_style, "mistakes": mistakes}

    def _errors(self, logits: Tensor, styles: Tensor) -> tuple[Tensor, Tensor]:
        """The mean loss and the share of wrong verdicts, where the style is known."""
        logits, known = self._among_rivals(logits, styles.clamp(min=0)), styles != ABSENT
        count = known.sum().clamp(min=1)
        wrong = known & (logits.argmax(1) != styles)
        return F.cross_entropy(logits, styles, reduction="sum") / count, wrong.sum() / count

    @torch.inference_mode()
    def recognise(self, pieces: Sequence[Piece], family: Sequence[str]) -> list[str]:
        """The likeliest style of each quantised piece, among those of one of `FAMILIES`."""
        one, verdicts = STYLES.index(family[0]), []
        for piece in pieces:
            _, logits = self(torch.from_numpy(judged_words(piece))[None].to(self.rivals.device))
            verdicts.append(STYLES[self._among_rivals(logits, one).argmax()])
        return verdicts

    def _among_rivals(self, logits: Tensor, styles: Tensor | int) -> Tensor:
        return logits.float().masked_fill(~self.rivals[styles], -1e4)
