"""Variation Transformer (Gao, Reuben and Collins, 2024), and the two baselines that it is
compared with: Music Transformer and the linear fast Transformer.

Shapes: B batch, T new tokens, S all tokens, H heads, D width.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from core.models import remi
from core.models.attention import Cache, Context, Relation, RelativeAttention
from core.models.blocks import PaperBlock, Stack, linear_stack, with_positions
from core.models.network import Network, Sizes, table


@dataclass(frozen=True)
class VariationConfig(Sizes):
    relative: bool = True
    """Otherwise attention is linear, and positions are absolute."""
    measure_level: bool = False
    section: int = 512
    """The most tokens of a theme, and of its variation, that it was trained on at once."""
    temperature: float = 1


def same_measure(tokens: Tensor, new: int) -> Tensor:
    """E_bar of Figure 1c, [B, T, S], for the last `new` of these tokens [B, S]: true where a token
    of the variation's measure m looks at one of the theme's measure m."""
    bars = tokens == remi.BAR
    varied = (tokens == remi.SEP).cumsum(1) > 0
    of_theme = (bars & ~varied).cumsum(1).masked_fill(varied, 0)
    of_variation = (bars & varied).cumsum(1)[:, -new:, None]
    return (of_variation == of_theme[:, None]) & (of_variation > 0)


class VariationTransformer(Network):
    kind = "variation"
    Config = VariationConfig
    config: VariationConfig

    def __init__(self, config: VariationConfig) -> None:
        super().__init__(config)
        width, heads = config.width, config.heads
        self.embed, self.drop = table(remi.SIZE, width, 1), nn.Dropout(config.dropout)
        self.head = nn.Linear(width, remi.SIZE)
        if not config.relative:
            self.stack = linear_stack(config)
            return
        self.stack = Stack(
            PaperBlock(RelativeAttention(width, heads, config.dropout), config, F.relu)
            for _ in range(config.layers)
        )
        self.biases = nn.Parameter(torch.randn(2, heads, 1, width // heads))
        if config.measure_level:
            self.w = nn.Parameter(torch.randn(heads, 1, 1))

    def forward(self, tokens: Tensor, cache: Cache | None = None) -> Tensor:
        """Logits [B, T, tokens] for what follows each of [B, S] that the cache has yet to see."""
        start = 0 if cache is None else cache.length
        x, relation = self.embed(tokens[:, start:]), None
        if not self.config.relative:
            x = with_positions(x, start)
        elif self.config.measure_level:
            emphasis = 1 + self.w * same_measure(tokens, x.shape[1])[:, None]  # equation 1
            relation = Relation(self.biases, emphasis)
        else:
            relation = Relation(self.biases)
        return self.head(self.stack(self.drop(x), Context(cache=cache, relation=relation)))

    def losses(self, tokens: Tensor, *_: object, **__: object) -> dict[str, Tensor]:
        """Nats a token. Both are over the same count, so that their sum is the paper's loss,
        except that padding, which lies on the right, is not scored."""
        logits, truth = self(tokens[:, :-1]).float(), tokens[:, 1:]
        nats = F.cross_entropy(
            logits.flatten(0, 1), truth.flatten(), ignore_index=remi.PAD, reduction="none"
        )
        varied = ((tokens[:, :-1] == remi.SEP).cumsum(1) > 0).flatten()
        count = (truth != remi.PAD).sum()
        return {"theme": nats[~varied].sum() / count, "variation": nats[varied].sum() / count}
