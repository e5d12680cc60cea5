"""The block stack that every Transformer here is built on.

Shapes: B batch, T time, D width.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from core.models.attention import Context, LinearAttention, sinusoids


@dataclass(frozen=True)
class Sizes:
    width: int
    layers: int
    heads: int
    hidden: int
    dropout: float = 0.1


def with_positions(x: Tensor, start: int) -> Tensor:
    """Add absolute positions to the words of [B, T, D], the first of which is at `start`."""
    return x + sinusoids(torch.arange(start, start + x.shape[1], device=x.device), x.shape[2])


def norm(x: Tensor) -> Tensor:
    return F.rms_norm(x, x.shape[-1:], eps=1e-6)


class _Dropping(nn.Module):
    dropout: float

    def _drop(self, x: Tensor) -> Tensor:
        """In sampling, even an idle `nn.Dropout` costs as much as a small layer."""
        return F.dropout(x, self.dropout) if self.training else x


class Block(_Dropping):
    """Normalises before each part. It starts as the identity, so a stack can be deepened."""

    def __init__(self, attention: nn.Module, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.attention, self.dropout = attention, dropout
        self.up = nn.Linear(width, hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(self.down.weight)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        x = x + self._drop(self.attention(norm(x), context))
        hidden = F.relu(self.up(norm(x)))
        return x + self._drop(self.down(hidden * hidden))


class PaperBlock(_Dropping):
    """The original Transformer's block, which normalises after each part. The papers use it."""

    def __init__(
        self, attention: nn.Module, sizes: Sizes, activation: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__()
        self.attention, self.dropout, self.activation = attention, sizes.dropout, activation
        width, hidden = sizes.width, sizes.hidden
        self.up, self.down = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        x = self.first_norm(x + self._drop(self.attention(x, context)))
        hidden = self._drop(self.activation(self.up(x)))
        return self.second_norm(x + self._drop(self.down(hidden)))


class Stack(nn.ModuleList):
    def forward(self, x: Tensor, context: Context) -> Tensor:
        """Run [B, T, D] through every block, going on from the cache if there is one."""
        for block in self:
            x = block(x, context)
        if context.cache is not None:
            context.cache.advance(x.shape[1])
        return norm(x)


def linear_stack(sizes: Sizes) -> Stack:
    return Stack(
        PaperBlock(LinearAttention(sizes.width, sizes.heads), sizes, F.gelu)
        for _ in range(sizes.layers)
    )
