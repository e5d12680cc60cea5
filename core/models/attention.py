"""The kinds of attention that a block can have, and what they keep while sampling.

Shapes: B batch, T time, H heads, D width.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Cache:
    """What attention keeps through one sampling call. Shorter rows are padded on the left."""

    def __init__(self, padding: Tensor) -> None:
        self.padding = padding
        self.padded = bool(padding.any())
        self.length = 0
        self._stores: dict[nn.Module, Tensor] = {}
        self.tables: dict[nn.Module, Tensor] = {}
        """What a layer has worked out once, for all rows."""

    def advance(self, steps: int) -> None:
        """Every layer has now seen this many more words."""
        self.length += steps

    def attend(self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """To the new keys and values [B, H, T, D], which are kept, and to all before them."""
        mask = self.mask(q.shape[2]) if self.padded or q.shape[2] > 1 else None
        return F.scaled_dot_product_attention(q, *self.extend(layer, k, v), mask)

    def mask(self, steps: int) -> Tensor:
        """Which keys each of the next `steps` queries may see: [B, 1, steps, length + steps]."""
        keys = torch.arange(self.length + steps, device=self.padding.device)
        queries = keys[self.length :, None]
        return (keys <= queries) & ((keys >= self.padding[:, None, None, None]) | (keys == queries))

    def keep(self, rows: Tensor) -> None:
        """Forget the rows for which this mask [B] is false."""
        self.padding = self.padding[rows]
        self._stores = {layer: store[:, rows] for layer, store in self._stores.items()}

    def extend(self, layer: nn.Module, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Add a layer's new keys and values [B, H, T, D], and return all that it has."""
        stop, store = self.length + k.shape[2], self._stores.get(layer)
        if store is None or stop > store.shape[3]:
            grown = k.new_empty(2, *k.shape[:2], 2 * stop + 256, k.shape[3])
            if store is not None:
                grown[:, :, :, : self.length] = store[:, :, :, : self.length]
            store = self._stores[layer] = grown
        store[0, :, :, self.length : stop], store[1, :, :, self.length : stop] = k, v
        return store[0, :, :, :stop], store[1, :, :, :stop]

    def accumulate(self, layer: nn.Module, more: Tensor) -> Tensor:
        """Add to a layer's running sum [B, H, D, D], and return it."""
        if layer not in self._stores:
            self._stores[layer] = torch.zeros_like(more[None])
        return self._stores[layer].add_(more)[0]


class Rotation(NamedTuple):
    """Both are [2, B, 1, T, D]: the queries' turn, then the keys'."""

    cos: Tensor
    sin: Tensor

    def apply(self, x: Tensor) -> Tensor:
        return torch.addcmul(x * self.cos, x.roll(x.shape[-1] // 2, -1), self.sin).to(x.dtype)


class Clocks(nn.Module):
    """Rotary positions on several clocks, each with its own periods.

    What is left of each head does not turn, and matches by content alone.
    """

    speeds: Tensor

    def __init__(self, head_width: int, periods: Sequence[Sequence[float]]) -> None:
        super().__init__()
        speeds = torch.block_diag(*(2 * math.pi / torch.tensor([row]) for row in periods))
        speeds = F.pad(speeds, (0, head_width // 2 - speeds.shape[1]))
        self.register_buffer("speeds", torch.cat([-speeds, speeds], 1), persistent=False)

    def forward(self, times: Tensor) -> Rotation:
        """`times` is [2, B, T, clocks]. It is not a matrix product, which autocast would round."""
        angles = (times[:, :, None, :, :, None] * self.speeds).sum(-2)
        return Rotation(angles.cos(), angles.sin())


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """[T] to [T, D]."""
    speeds = 10_000 ** -(torch.arange(0, width, 2, device=positions.device) / width)
    angles = positions[:, None] * speeds
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class Relation(NamedTuple):
    """What the layers of relative attention share."""

    biases: Tensor
    """[2, H, 1, D]: added to the queries that meet the keys, and to those that meet distances."""
    emphasis: Tensor | None = None
    """[B, H, T, all keys]: a factor for each logit."""


class Context(NamedTuple):
    """What attention may need besides its input."""

    rotation: Rotation | None = None
    cache: Cache | None = None
    present: Tensor | None = None
    """[B, T]. When given, every word sees all that are present; otherwise only those before it."""
    relation: Relation | None = None


def _split(qkv: Tensor, heads: int) -> Tensor:
    """[B, T, 3 H D] to [3, B, H, T, D]."""
    return qkv.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)


def _attend(q: Tensor, k: Tensor, v: Tensor, present: Tensor | None) -> Tensor:
    """In bfloat16 on a CPU, plain products are three times as fast as torch's fused kernel."""
    mask = None if present is None else present[:, None, None]
    if not (q.is_cpu and q.dtype == torch.bfloat16):
        return F.scaled_dot_product_attention(q, k, v, mask, is_causal=mask is None)
    if mask is None:
        mask = torch.ones(q.shape[2], q.shape[2], dtype=torch.bool).tril()
    logits = (q * q.shape[3] ** -0.5) @ k.contiguous().mT
    return logits.add_(torch.where(mask, 0, -math.inf).to(q)).softmax(-1) @ v


class RotaryAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        rotation, cache, present, _ = context
        qk, v = _split(self.qkv(x), self.heads).split([2, 1])
        (q, k), v = rotation.apply(qk) if rotation else qk, v.squeeze(0)
        mixed = _attend(q, k, v, present) if cache is None else cache.attend(self, q, k, v)
        return self.out(mixed.transpose(1, 2).flatten(2))


class RelativeAttention(nn.Module):
    """Logits for content and for distance, in Transformer-XL's form, as the variation paper's
    programs have them. With an emphasis, this is that paper's tvAttn (equation 1)."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.distance = nn.Linear(width, width, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        _, cache, _, relation = context
        assert relation is not None
        q, k, v = _split(self.qkv(x), self.heads)
        if cache is not None:
            k, v = cache.extend(self, k, v)
        new, keys = x.shape[1], k.shape[2]
        by_content, by_distance = (q + relation.biases[:, None]) * q.shape[-1] ** -0.5
        # Read again as [T, keys], each row of [T, keys + 1] slides one place beyond the last.
        skewed = torch.einsum("bhtd,hds->bhts", by_distance, self._distances(keys + 1, cache))
        logits = by_content @ k.mT + skewed.flatten(2)[..., new:].unflatten(2, (new, keys))
        if relation.emphasis is not None:
            logits = logits * relation.emphasis
        if new > 1:
            logits += logits.new_full((new, keys), -math.inf).triu(keys - new + 1)
        weights = logits.softmax(-1)
        if self.training and self.dropout:
            weights = F.dropout(weights, self.dropout)
        return self.out((weights @ v).transpose(1, 2).flatten(2))

    def _distances(self, count: int, cache: Cache | None) -> Tensor:
        """[H, D, count], from the furthest down to 0."""
        table = cache.tables.get(self) if cache else None
        if table is None or table.shape[2] < count:
            far = torch.arange(2 * count if cache else count, device=self.out.weight.device).flip(0)
            waves = F.dropout(sinusoids(far, self.out.in_features), self.dropout, self.training)
            table = self.distance(waves).mT.unflatten(0, (self.heads, -1))
            if cache:
                cache.tables[self] = table
        return table[..., -count:]


class LinearAttention(nn.Module):
    """Attention without a softmax (Katharopoulos et al., 2020).

    Words that come together are mixed in parallel. All that came before them is one running sum,
    so sampling is recurrent, and a step costs the same however long the piece.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        qkv = _split(self.qkv(x), self.heads)
        q, k = (F.elu(qkv[:2]) + 1).unbind()
        v = F.pad(qkv[2], (0, 1), value=1)  # the extra column adds up the weights
        _, cache, present, _ = context
        if present is not None:
            mixed = q @ ((k * present[:, None, :, None]).mT @ v)
        elif cache is not None and x.shape[1] == 1:
            mixed = q @ cache.accumulate(self, k.mT * v)
        else:
            mixed = (q @ k.mT).tril() @ v
            if cache is not None:
                mixed += q @ (cache.accumulate(self, new := k.mT @ v) - new)
        mixed = mixed[..., :-1] / (mixed[..., -1:] + 1e-6)
        return self.out(mixed.transpose(1, 2).flatten(2))
