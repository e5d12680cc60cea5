"""One step of the studio model, in the stages between which a word's fields are chosen.

Shapes: B batch, T time.
"""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import numpy as np
import torch
from torch import Tensor

from core.models.attention import Cache
from core.models.brief import Cues
from core.models.exported import Graphs, Stepper, Values
from core.models.network import stepping
from core.models.studio import Studio, preceding
from core.music.metre import Floats, Ints


def _cues(values: Values) -> Cues[Tensor]:
    return Cues(*(values[name] for name in Cues._fields))


def read(model: Studio, values: Values) -> None:
    """Fill the cache with the words so far."""
    model(*preceding(values["words"], values["clock"]), _cues(values), values["cache"])


def _pitch(model: Studio, values: Values) -> tuple[Tensor, Tensor]:
    state = model(values["previous"], values["then"], _cues(values), values["cache"])
    return state, model.pitch_logits(state, values["previous"], _cues(values)).log_softmax(-1)


def _gap(model: Studio, values: Values) -> tuple[Tensor, Tensor]:
    state = model.after_pitch(values["state"], values["chosen"], values["previous"], _cues(values))
    return state, model.gap_logits(state, _cues(values)).log_softmax(-1)


def _length(model: Studio, values: Values) -> tuple[Tensor, Tensor]:
    state = model.after_gap(values["state"], values["chosen"])
    return state, model.length_head(state).log_softmax(-1)


def _touch(model: Studio, values: Values) -> tuple[Tensor, Tensor]:
    return values["state"], model.velocity(values["state"], values["chosen"])


STAGES: dict[str, Callable[[Studio, Values], tuple[Tensor, Tensor]]] = {
    "pitch": _pitch,
    "gap": _gap,
    "length": _length,
    "touch": _touch,
}


class TorchSteps:
    """For CUDA, and for a model of other sizes than the graphs'."""

    def __init__(self, model: Studio, padding: Ints, words: Ints, cues: Cues[np.ndarray]) -> None:
        self.model, self.device = model, model.pitches.device
        self.values: Values = {"cache": Cache(self._tensor(padding))}
        if words.shape[1]:
            self._give({"words": words, **cues._asdict()})
            with stepping():
                read(model, self.values)

    @stepping()
    def run(self, stage: str, **given: np.ndarray) -> Floats:
        self._give(given)
        self.values["state"], found = STAGES[stage](self.model, self.values)
        return found[:, 0].cpu().numpy()

    @stepping()
    def keep(self, rows: np.ndarray) -> None:
        self.values["cache"].keep(self._tensor(rows))

    def _give(self, arrays: dict[str, np.ndarray]) -> None:
        self.values |= {name: self._tensor(array) for name, array in arrays.items()}

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)


def stepper_of(model: Studio) -> Stepper:
    if Graphs.suit(asdict(model.config)) and model.pitches.is_cpu:
        return Graphs({name: tensor.numpy() for name, tensor in model.state_dict().items()})
    return partial(TorchSteps, model)
