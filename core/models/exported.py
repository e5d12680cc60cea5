"""Step the studio model through ONNX Runtime.

A step is some three hundred small operations, and torch spends longer on calling them than on the
arithmetic. So `train/export.py` turns the stages in `steps.py` into graphs, which ship without
weights and are given those of any model of the usual sizes.

Shapes: B batch, T time, H heads, S cached words, D width.
"""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from core.errors import InputError
from core.models.brief import Cues
from core.models.shipped import GRAPHS
from core.music.metre import Floats, Ints

SIZES = {"width": 256, "layers": 4, "heads": 4, "hidden": 768}
ROOM = 32
"""The graphs attend to a whole buffer, so it grows by only this many words at a time."""
Values = dict[str, Any]
"""What the stages have been given so far, by name, and the `state` that the last one left."""


class Steps(Protocol):
    """A batch of takes in the middle of being written."""

    def run(self, stage: str, **given: np.ndarray) -> Floats:
        """Each row's log-probabilities of a field's classes, or its touch."""

    def keep(self, rows: np.ndarray) -> None:
        """Forget the rows for which this mask [B] is false."""


Stepper = Callable[[Ints, Ints, Cues[np.ndarray]], Steps]
"""Reads the words so far [B, T, 3], if any, with their cues. Its first argument says how much of
each row's left is padding."""


class Graphs:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights, self._sessions = weights, dict[str, tuple[Any, list[str]]]()

    @staticmethod
    def suit(config: Mapping[str, Any]) -> bool:
        return SIZES.items() <= config.items()

    def __call__(self, padding: Ints, words: Ints, cues: Cues[np.ndarray]) -> Steps:
        if words.shape[1]:
            (stores,) = self.run("read", {"padding": padding, "words": words, **cues._asdict()})
        else:
            heads = SIZES["heads"]
            stores = np.empty((2 * SIZES["layers"], len(words), heads, 0, SIZES["width"] // heads))
        masks = np.where(np.arange(words.shape[1]) < padding[:, None], -np.inf, 0)
        return _GraphSteps(self, stores, masks)

    def run(self, stage: str, values: Values) -> list[Floats]:
        if stage not in self._sessions:
            self._sessions[stage] = self._open(stage)
        session, inputs = self._sessions[stage]
        return session.run(None, {name: values[name] for name in inputs})

    def _open(self, stage: str) -> tuple[Any, list[str]]:
        import onnxruntime as ort

        ort.disable_telemetry_events()
        names = (GRAPHS / f"{stage}.txt").read_text(encoding="utf-8").split()
        if missing := set(names) - set(self._weights):
            raise InputError(f"these weights are not the studio model's: {min(missing)} is missing")
        values = [ort.OrtValue.ortvalue_from_numpy(self._weights[n].astype("f")) for n in names]
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.enable_mem_pattern = False  # it would keep a plan for every shape that it has seen
        options.add_external_initializers(names, values)
        graph = (GRAPHS / f"{stage}.onnx").read_bytes()
        session = ort.InferenceSession(graph, options, ["CPUExecutionProvider"])
        return session, [given.name for given in session.get_inputs()]


class _GraphSteps:
    def __init__(self, graphs: Graphs, stores: Floats, masks: Floats) -> None:
        self.graphs, self.length = graphs, masks.shape[1]
        self.values: Values = {"position": np.array(self.length)}
        self._lay_out(stores, masks)

    def run(self, stage: str, **given: np.ndarray) -> Floats:
        self.values |= given
        self.values["state"], found, *new = self.graphs.run(stage, self.values)
        if new:
            self.stores[:, :, :, self.length], self.masks[:, self.length] = new[0], 0
            self.length += 1
            self.values["position"] += 1
            if self.length == self.masks.shape[1]:
                self._lay_out(self.stores, self.masks)
        return found[:, 0]

    def keep(self, rows: np.ndarray) -> None:
        self._lay_out(self.stores[:, rows, :, : self.length], self.masks[rows, : self.length])

    def _lay_out(self, stores: Floats, masks: Floats) -> None:
        """Each layer's keys and then values [2 layers, B, H, S, D], and what hides some: [B, S]."""
        self.stores = np.empty((*stores.shape[:3], self.length + ROOM, stores.shape[4]), "f")
        self.masks = np.full((len(masks), self.length + ROOM), -np.inf, "f")
        self.stores[:, :, :, : self.length], self.masks[:, : self.length] = stores, masks
        self.stores[:, :, :, self.length :] = 0
        self.values |= {f"store{n}": store for n, store in enumerate(self.stores)}
        self.values["masks"] = self.masks
