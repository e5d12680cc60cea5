"""Weights files: half-precision safetensors, with everything else as JSON in the header."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from core.errors import InputError
from core.learn.habits import Habit
from core.models.network import Stored

Model = TypeVar("Model", bound=Stored)


@dataclass(frozen=True)
class Weights(Generic[Model]):
    model: Model
    habits: dict[str, list[Habit]]
    training: dict[str, Any] = field(default_factory=dict)
    """What the trainer has to say: how long it ran, and the held-out loss."""


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], about: dict[str, Any]) -> None:
    """Replace the file in one move, so that a kill never leaves half of it."""
    partial = path.with_suffix(".partial")
    header = {name: json.dumps(value, separators=(",", ":")) for name, value in about.items()}
    partial.write_bytes(save({name: value.cpu() for name, value in tensors.items()}, header))
    partial.replace(path)


def save_weights(weights: Weights, path: Path) -> None:
    tensors = {
        name: value.half() if value.is_floating_point() else value
        for name, value in weights.model.state_dict().items()
    }
    about = {"kind": weights.model.kind, "config": asdict(weights.model.config)}
    write_tensors(path, tensors, about | {"habits": weights.habits, "training": weights.training})


def load_weights(path: Path, device: torch.device, *networks: type[Model]) -> Weights[Model]:
    """Read the weights of a model of any of these kinds."""
    if not path.is_file():
        raise InputError(f"{path}: this weights file is missing")
    kinds = {network.kind: network for network in networks}
    try:
        with safe_open(path, "pt") as file:
            about = {name: json.loads(value) for name, value in (file.metadata() or {}).items()}
            network = kinds[about["kind"]]
            model = network(network.Config(**about["config"]))
            model.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
        wanted = " or ".join(kinds)
        raise InputError(f"{path}: this is not a weights file of the {wanted} model") from error
    habits = {style: [Habit(*row) for row in rows] for style, rows in about["habits"].items()}
    return Weights(model.to(device).eval(), habits, about["training"])


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else CUDA where there is one."""
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("no CUDA device is available here; use --device cpu")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
