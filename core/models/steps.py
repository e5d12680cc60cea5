"""One step of the studio model, in the stages between which a word's fields are chosen.

A step is some three hundred small operations, and torch spends longer on calling them than on the
arithmetic. So the stages also ship as ONNX graphs, which `train/export.py` makes from the functions
here. The graphs hold no weights. Torch runs the stages on CUDA, and for a model of other sizes.

Shapes: B batch, H heads, S cached words, D width.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from core.models.attention import Cache
from core.models.brief import Cues
from core.models.network import Sizes
from core.models.shipped import GRAPHS
from core.models.studio import Studio, preceding
from core.music.metre import Floats, Ints

EXPORTED = Sizes(width=256, layers=4, heads=4, hidden=768)
ROOM = 32
"""The graphs attend to a whole buffer, so it grows by only this many words at a time."""
Values = dict[str, Any]
"""What the stages have been given so far, by name, and the `state` that the last one left."""


def _cues(values: Values) -> Cues[Tensor]:
    return Cues(*(values[name] for name in Cues._fields))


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


class Steps:
    """Runs the stages for one batch, with torch. Rows that are shorter are padded on the left."""

    def __init__(self, model: Studio, padding: Ints, words: Ints, cues: Cues[np.ndarray]) -> None:
        """Read the words [B, T, 3] so far, of which there may be none."""
        self.model, self.device = model, model.pitches.device
        self.cache = Cache(self._tensor(padding))
        self.values: Values = {"cache": self.cache}
        if words.shape[1]:
            tensors = Cues(*map(self._tensor, cues))
            model(*preceding(self._tensor(words), tensors.clock), tensors, self.cache)

    def run(self, stage: str, **given: np.ndarray) -> Floats:
        """Each row's log-probabilities of a field's classes, or its touch."""
        self.values |= {name: self._tensor(value) for name, value in given.items()}
        self.values["state"], found = STAGES[stage](self.model, self.values)
        return found[:, 0].cpu().numpy()

    def keep(self, rows: np.ndarray) -> None:
        self.cache.keep(self._tensor(rows))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)


class ExportedSteps(Steps):
    """Torch reads the words so far, all at once, and the graphs go on from its cache."""

    def __init__(self, model: Studio, padding: Ints, words: Ints, cues: Cues[np.ndarray]) -> None:
        super().__init__(model, padding, words, cues)
        self.sessions, self.length, sizes = _sessions(model), self.cache.length, model.config
        shape = 2 * sizes.layers, len(padding), sizes.heads, self.length, sizes.width // sizes.heads
        stores = torch.cat(self.cache.stores()).numpy() if self.length else np.empty(shape, "f")
        self._lay_out(stores, np.where(np.arange(self.length) < padding[:, None], -np.inf, 0))

    def run(self, stage: str, **given: np.ndarray) -> Floats:
        session, inputs = self.sessions[stage]
        self.values |= given | {"position": np.array(self.length)}
        self.values["state"], found, *new = session.run(None, {n: self.values[n] for n in inputs})
        if new:
            self.stores[:, :, :, self.length], self.masks[:, self.length] = new[0], 0
            self.length += 1
            if self.length == self.masks.shape[1]:
                self._lay_out(self.stores, self.masks)
        return found[:, 0]

    def keep(self, rows: np.ndarray) -> None:
        self._lay_out(self.stores[:, rows, :, : self.length], self.masks[rows, : self.length])

    def _lay_out(self, stores: Floats, masks: Floats) -> None:
        """Each layer's keys and then values [2 layers, B, H, S, D], and what hides some: [B, S]."""
        self.stores = np.zeros((*stores.shape[:3], self.length + ROOM, stores.shape[4]), "f")
        self.masks = np.full((len(masks), self.length + ROOM), -np.inf, "f")
        self.stores[:, :, :, : self.length], self.masks[:, : self.length] = stores, masks
        self.values |= {f"store{n}": store for n, store in enumerate(self.stores)}
        self.values["masks"] = self.masks


def steps_for(model: Studio) -> type[Steps]:
    fits = replace(model.config, dropout=EXPORTED.dropout) == EXPORTED
    return ExportedSteps if fits and model.pitches.is_cpu else Steps


@lru_cache(maxsize=4)
def _sessions(model: Studio) -> dict[str, tuple[Any, list[str]]]:
    """Each stage's session with this model's weights, and the names of its inputs."""
    import onnxruntime as ort

    ort.disable_telemetry_events()
    weights, sessions = model.state_dict(), {}
    for stage in STAGES:
        graph = (GRAPHS / f"{stage}.onnx").read_bytes()
        names = (GRAPHS / f"{stage}.txt").read_text(encoding="utf-8").split()
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        values = [ort.OrtValue.ortvalue_from_numpy(weights[name].numpy()) for name in names]
        options.add_external_initializers(names, values)
        session = ort.InferenceSession(graph, options, ["CPUExecutionProvider"])
        sessions[stage] = session, [given.name for given in session.get_inputs()]
    return sessions
