"""Muon (Jordan et al., 2024): momentum, made orthogonal before it is applied."""

from collections import defaultdict
from collections.abc import Iterable

import torch
import torch.distributed as dist
from torch import Tensor

from core.models.precision import has_bfloat16


def orthogonalised(matrices: Tensor, steps: int = 4) -> Tensor:
    """Push the singular values of [N, rows, columns] towards 1 by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    x = x.bfloat16() if has_bfloat16(x.device) else x
    for _ in range(steps):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return (x.mT if tall else x).to(matrices.dtype)


def _shared_out(matrices: Tensor) -> Tensor:
    """Every process has the same gradients, so each need orthogonalise only its share."""
    if not dist.is_initialized():
        return orthogonalised(matrices)
    own, done = slice(dist.get_rank(), None, dist.get_world_size()), torch.zeros_like(matrices)
    done[own] = orthogonalised(matrices[own])
    dist.all_reduce(done)
    return done


class Muon(torch.optim.Optimizer):
    """Unlike `torch.optim.Muon` it iterates in fp32 on a CPU that only emulates bfloat16.

    Updates have the size of AdamW's, so that one learning rate serves both.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                if not self.state[matrix]:
                    self.state[matrix]["momentum"] = torch.zeros_like(matrix)
                momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - group["momentum"])
                by_shape[matrix.shape].append(
                    (matrix, matrix.grad.lerp(momentum, group["momentum"]))
                )
            for shape, pairs in by_shape.items():
                updates = _shared_out(torch.stack([update for _, update in pairs]))
                for (matrix, _), update in zip(pairs, updates, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                    matrix.add_(update, alpha=-0.2 * max(shape) ** 0.5 * group["lr"])
