"""Save torch models as weights files, and build them again."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from safetensors.torch import save

from core.errors import InputError
from core.learn.habits import Habit
from core.models.contents import Contents
from core.models.network import Stored
from core.models.shipped import DEVICE_VARIABLE, DEVICES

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
    contents = Contents.read(path)
    return Weights(built(contents, device, *networks), contents.habits, contents.training)


def built(contents: Contents, device: torch.device, *networks: type[Model]) -> Model:
    kinds = {network.kind: network for network in networks}
    try:
        network = kinds[contents.kind]
        model = network(network.Config(**contents.config))
        model.load_state_dict({name: torch.from_numpy(a) for name, a in contents.arrays.items()})
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{contents.path}: this is not a weights file of the {' or '.join(kinds)} model"
        ) from error
    return model.to(device).eval()


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or the one that the environment names, or else CUDA where there is one."""
    name = name or os.environ.get(DEVICE_VARIABLE)
    if name and name not in DEVICES:
        raise InputError(f"there is no device called {name!r}; use {' or '.join(DEVICES)}")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("no CUDA device is available here; use --device cpu")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
