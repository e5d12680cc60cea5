"""The block stack that every Transformer here is built on.

Shapes: B batch, T time, D width.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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


class _SquaredRelu(torch.autograd.Function):
    """Left to itself, autograd makes four passes over the widest tensor where two will do."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(positive := x.relu())
        return positive * positive

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return (gradients[0] * ctx.saved_tensors[0]).mul_(2)


class _Dropping(nn.Module):
    dropout: float

    def _drop(self, x: Tensor) -> Tensor:
        """A CPU draws random numbers one by one, so each is cut into four. In sampling, even an
        idle `nn.Dropout` costs as much as a small layer."""
        if not (self.training and self.dropout):
            return x
        bits = x.new_empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        kept = bits.view(torch.int16)[: x.numel()] >= round((self.dropout - 0.5) * 2**16)
        return x * kept.view(x.shape).to(x.dtype) / (1 - self.dropout)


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
        return x + self._drop(self.down(_SquaredRelu.apply(self.up(norm(x)))))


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
