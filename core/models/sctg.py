"""The generator of SCTG (Wang et al.), and the baselines that it is compared with.

All three read the style in a header word. Sulun et al.'s also joins it to every later word, and
SCTG joins it to the output. Unlike in the paper, each head is also told the fields chosen before
it, and a position cannot go back within its bar; drawn independently, fields contradict each other.

Shapes: B batch, T time, D width, K fields.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from core.models.attention import Cache, Context
from core.models.blocks import linear_stack, with_positions
from core.models.compound import BAR, FIELDS, PAD, POSITION, SAME_BAR, SEGMENT
from core.models.network import Generator, Guess, Sizes, table

EMBEDDINGS = (32, 128, 256, 256, 32, 64)
"""Table 1's widths for the four fields, the word's type and the style, in a model 512 wide."""
NO_STYLE = 0
TEMPOS = 16


@dataclass(frozen=True)
class StyleConfig(Sizes):
    styles: Sequence[str] = ()
    style_in_header: bool = True
    style_on_every_word: bool = False
    style_at_output: bool = False
    segment: int = SEGMENT
    """The most words that it was trained on at once."""
    emphasis: float = 1
    """In sampling. Briefly trained, a model goes by its notes so far more than by its style."""
    white_keys: bool = False
    """Whether it was trained in C major and A minor."""


class StyleTransformer(Generator):
    kind = "style"
    Config = StyleConfig
    config: StyleConfig
    fields = tuple(FIELDS.values())
    tempos: Tensor
    """[styles, TEMPOS]: quantiles of each style's tempo, which the words do not hold."""
    header: Tensor

    def __init__(self, config: StyleConfig) -> None:
        super().__init__(config)
        self.styles, width = config.styles, config.width
        widths = [max(size * width // 512, 2) for size in EMBEDDINGS]
        rows = *self.fields, 2, len(self.styles) + 1
        self.tables = nn.ModuleList(table(n, size, 1) for n, size in zip(rows, widths, strict=True))
        self.project, self.drop = nn.Linear(sum(widths), width), nn.Dropout(config.dropout)
        self.stack = linear_stack(config)
        self.join = nn.Linear(width + widths[-1], width)
        self.heads = nn.ModuleList(nn.Linear(width, size) for size in self.fields)
        self.chosen = nn.ModuleList(table(size, width) for size in self.fields[:-1])
        self.register_buffer("tempos", torch.zeros(len(self.styles), TEMPOS))
        self.register_buffer("header", torch.from_numpy(PAD), persistent=False)

    def forward(
        self, words: Tensor, styles: Tensor, cache: Cache | None = None, emphasis: float = 1
    ) -> Tensor:
        """The states [B, T, D] that follow these words [B, T, K], of which the very first is the
        header. `styles` [B] count from 1, and `emphasis` stretches their distance from the mean."""
        rows: Tensor = self.tables[-1].get_parameter("weight")
        if emphasis != 1:
            rows = torch.cat([rows[:1], rows[1:].mean(0).lerp(rows[1:], emphasis)])
        start = 0 if cache is None else cache.length
        is_header = torch.arange(start, start + words.shape[1], device=words.device) == 0
        is_header, styles = (
            is_header.expand(words.shape[:2]),
            styles[:, None].expand(words.shape[:2]),
        )
        told = torch.where(is_header, self.config.style_in_header, self.config.style_on_every_word)
        shown = torch.where(told, styles, NO_STYLE)
        tokens = *words.unbind(-1), is_header.long()
        # Equation 1.
        embedded = [embed(token) for embed, token in zip(self.tables, tokens, strict=False)]
        x = self.project(torch.cat([*embedded, F.embedding(shown, rows)], -1))
        hidden = self.stack(self.drop(with_positions(x, start)), Context(cache=cache))
        # Equation 2. The baselines join PAD, which is no more than a bias.
        style = F.embedding(styles * self.config.style_at_output, rows)
        return self.join(torch.cat([hidden, style], -1))

    def logits(self, state: Tensor, previous: Tensor, chosen: Tensor) -> Tensor:
        """For the field that comes after those `chosen` [B, T, 0 to K - 1]."""
        field = chosen.shape[-1]
        for earlier in range(field):
            state = state + self.chosen[earlier](chosen[..., earlier])
        logits: Tensor = self.heads[field](state).float()
        if field != POSITION:
            return logits
        last = previous[..., POSITION, None] % self.header[POSITION]  # the header bars nothing
        backwards = torch.arange(logits.shape[-1], device=last.device) < last
        return logits.masked_fill(backwards & (chosen[..., BAR, None] == SAME_BAR), -1e4)

    def guess(self, words: Tensor, styles: Tensor) -> Guess:
        """PAD is scored like any word, so that it also serves as the end."""
        previous = torch.cat([self.header.expand(len(words), 1, -1), words[:, :-1]], 1)
        state = self(previous, styles)
        logits = [self.logits(state, previous, words[..., :k]) for k in range(len(FIELDS))]
        losses = {
            name: F.cross_entropy(logits[k].flatten(0, 1), words[..., k].flatten())
            for k, name in enumerate(FIELDS)
        }
        return Guess(losses, logits, words, words[..., BAR] != self.header[BAR], styles)
