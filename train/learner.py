"""A model with all that improves it: its optimisers and, if it has one, its discriminator."""

from pathlib import Path

import torch
import torch.distributed as dist
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from core.errors import InputError
from core.models.blocks import Stack
from core.models.network import Generator, Network
from core.models.precision import mixed_precision
from core.models.weights import write_tensors
from train.adversary import Adversary
from train.muon import Muon
from train.recipe import Batch, Recipe

ADVERSARY = "adversary."


class _Objective(nn.Module):
    """All the losses as one forward pass, which is what DDP has to wrap."""

    def __init__(self, model: Network, recipe: Recipe) -> None:
        super().__init__()
        self.model, self.adversary = model, None
        if recipe.discriminator and isinstance(model, Generator):
            self.adversary = Adversary(recipe.discriminator, model)

    def forward(self, batch: Batch, step: int, share: float) -> dict[str, Tensor]:
        with mixed_precision(next(self.parameters()).device):
            if not (self.adversary and isinstance(self.model, Generator)):
                return self.model.losses(*batch.tensors)
            guess = self.model.guess(*batch.tensors)
            return guess.losses | self.adversary(guess, step, share)


class Learner:
    def __init__(self, model: Network, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.objective = _Objective(model, recipe).to(device).train()
        self.shared: nn.Module = self.objective
        if dist.is_initialized():
            self.shared = nn.parallel.DistributedDataParallel(self.objective)

        stacks = [module for module in self.objective.modules() if isinstance(module, Stack)]
        matrices = {p: None for stack in stacks for p in stack.parameters() if p.dim() == 2}
        rest = [p for p in self.objective.parameters() if p not in matrices]
        self.optimisers: list[torch.optim.Optimizer] = (
            [
                Muon(matrices, recipe.learning_rate, recipe.weight_decay),
                torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01, fused=True),
            ]
            if recipe.muon
            else [torch.optim.Adam(self.objective.parameters(), fused=True)]
        )

    def step(self, batch: Batch, rate: float, step: int, share: float) -> dict[str, Tensor]:
        """Learn from a batch. `share` is how much of the run is over."""
        losses: dict[str, Tensor] = self.shared(batch, step, share)
        # Every loss takes part, if only with no weight, because DDP expects every gradient.
        weighted = [self.recipe.loss_weights.get(name, 0) * loss for name, loss in losses.items()]
        torch.stack(weighted).sum().backward()
        for side in self.objective.children():
            if not nn.utils.clip_grad_norm_(side.parameters(), self.recipe.clip).isfinite():
                raise InputError("the run has diverged; try a lower --learning-rate")
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        return losses

    @torch.no_grad()
    def held_out_loss(self, batches: list[Batch]) -> dict[str, float]:
        self.objective.eval()
        losses = [self.objective(batch.to(self.device), 0, 1) for batch in batches]
        self.objective.train()
        return {name: sum(loss[name].item() for loss in losses) / len(losses) for name in losses[0]}

    def save(self, path: Path) -> None:
        """Everything but the model, which has a file of its own."""
        tensors = {
            f"{which}.{parameter}.{moment}": tensor.bfloat16() if tensor.dim() else tensor
            for which, optimiser in enumerate(self.optimisers)
            for parameter, moments in optimiser.state_dict()["state"].items()
            for moment, tensor in moments.items()
        }
        for name, tensor in self.objective.state_dict().items():
            if name.startswith(ADVERSARY):
                tensors[name] = tensor.half()
        write_tensors(path, tensors, {})

    def load(self, path: Path) -> None:
        states = [optimiser.state_dict() for optimiser in self.optimisers]
        weights = self.objective.state_dict()
        try:
            for name, tensor in load_file(path).items():
                if name.startswith(ADVERSARY):
                    weights[name].copy_(tensor)
                else:
                    which, parameter, moment = name.split(".")
                    moments = states[int(which)]["state"].setdefault(int(parameter), {})
                    moments[moment] = tensor.float()
        except (OSError, SafetensorError, LookupError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{path}: it is missing or damaged; begin a new run with --start-from"
            ) from error
        for optimiser, state in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(state)
