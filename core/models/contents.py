"""Read a weights file without torch: half-precision safetensors, with JSON in the header."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open

from core.errors import InputError
from core.learn.habits import Habit
from core.models.exported import Graphs, Stepper
from core.models.shipped import DEVICE_VARIABLE


@dataclass(frozen=True, eq=False)
class Contents:
    path: Path
    kind: str
    config: dict[str, Any]
    arrays: dict[str, np.ndarray]
    habits: dict[str, list[Habit]]
    training: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"{path}: this weights file is missing")
        try:
            with safe_open(path, "np") as file:
                about = {key: json.loads(value) for key, value in (file.metadata() or {}).items()}
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            habits = {style: [Habit(*r) for r in rows] for style, rows in about["habits"].items()}
            return cls(path, about["kind"], about["config"], arrays, habits, about["training"])
        except (OSError, SafetensorError, KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"{path}: this is not a weights file that this version reads"
            ) from error

    @property
    def is_studio(self) -> bool:
        return self.kind == "studio"

    @cached_property
    def model(self) -> Any:
        """The model that writes music, in torch."""
        from core.models.markov import Markov
        from core.models.sctg import StyleTransformer
        from core.models.studio import Studio
        from core.models.variation import VariationTransformer
        from core.models.weights import built, choose_device

        return built(self, choose_device(), Studio, StyleTransformer, VariationTransformer, Markov)

    @cached_property
    def stepper(self) -> Stepper:
        """For the studio model. With the graphs, torch is never imported, which saves a second."""
        if Graphs.suit(self.config) and os.environ.get(DEVICE_VARIABLE, "cpu") == "cpu":
            return Graphs(self.arrays)
        from core.models.steps import stepper_of

        return stepper_of(self.model)
