"""`python -m train.export` writes the studio model's step as ONNX graphs, without weights.

Run it after a change to that model's code or sizes; a test fails until then. New weights of the
same sizes need no new graphs.
"""

import numpy as np
import onnx_ir as ir
import onnx_ir.passes.common
import torch
from torch import Tensor, nn
from torch.export import Dim

from core.models.attention import Cache
from core.models.blocks import Sizes
from core.models.brief import Brief
from core.models.exported import SIZES, Values
from core.models.shipped import GRAPHS
from core.models.steps import STAGES, read
from core.models.studio import Studio
from core.music.metre import COMMON_TIME, lay_out

OPSET = 23
EXPORTED = Sizes(**SIZES)
BATCH, WORDS = 3, 5


class _Reading(Cache):
    """An empty cache that stores nothing. Keys and values are gathered for the caller to store."""

    def __init__(self, values: Values) -> None:
        self.padding, self.length = values["padding"], 0
        self.new: list[Tensor] = []

    def attend(self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        self.new += [k, v]
        logits = q * q.shape[-1] ** -0.5 @ k.mT
        return logits.masked_fill(~self.mask(q.shape[2]), -torch.inf).softmax(-1) @ v

    def advance(self, steps: int) -> None:
        """The caller counts."""


class _Stepping(_Reading):
    """One more word, after those in the caller's buffers."""

    def __init__(self, values: Values) -> None:
        super().__init__(values)
        self.values, self.length = values, values["position"]

    def attend(self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        keys, values = (self.values[f"store{len(self.new) + n}"] for n in range(2))
        self.new += [k, v]
        q = q * q.shape[-1] ** -0.5
        past = q @ keys.mT + self.values["masks"][:, None, None]
        weights = torch.cat([(q * k).sum(-1, keepdim=True), past], -1).softmax(-1)
        return weights[..., :1] * v + weights[..., 1:] @ values


class _Stage(nn.Module):
    def __init__(self, model: Studio, stage: str) -> None:
        super().__init__()
        self.model, self.stage = model, stage

    def forward(self, values: Values) -> tuple[Tensor, ...]:
        if self.stage == "read":
            cache = _Reading(values)
            read(self.model, values | {"cache": cache})
            return (torch.stack(cache.new),)
        cache = _Stepping(values)
        state, found = STAGES[self.stage](self.model, values | {"cache": cache})
        new = [torch.stack(cache.new)[:, :, :, 0]] if cache.new else []
        return state.clone(), found, *new


def _example(stage: str) -> tuple[Values, Values]:
    """Inputs, and which of their axes may have any size."""
    batch, words, length = Dim("batch"), Dim("words"), WORDS if stage == "read" else 1
    cues = Brief(lay_out((COMMON_TIME,)), {}).cues(np.arange(length))
    values = {name: torch.from_numpy(np.stack([c] * BATCH)) for name, c in cues._asdict().items()}
    values["words" if stage == "read" else "previous"] = torch.zeros(BATCH, length, 3).long()
    axes: Values = {name: {0: batch} | ({1: words} if length > 1 else {}) for name in values}
    head = EXPORTED.heads, WORDS, EXPORTED.width // EXPORTED.heads
    for name, (shape, dtype, axis) in {
        "padding": ((), torch.int64, None),
        "then": ((1, 2), torch.float32, None),
        "state": ((1, EXPORTED.width), torch.float32, None),
        "chosen": ((1,), torch.int64, None),
        "masks": ((WORDS,), torch.float32, 1),
        **{f"store{n}": (head, torch.float32, 2) for n in range(2 * EXPORTED.layers)},
    }.items():
        values[name] = torch.zeros(BATCH, *shape, dtype=dtype)
        axes[name] = {0: batch} | ({axis: Dim("cached")} if axis else {})
    return values | {"position": torch.tensor(0)}, axes | {"position": None}


def export(stage: str) -> None:
    """Beside the graph goes a list of the weights that it needs."""
    model, (values, axes) = Studio(EXPORTED).eval(), _example(stage)
    program = torch.onnx.export(
        _Stage(model, stage).eval(),
        (),
        kwargs={"values": values},
        dynamic_shapes={"values": axes},
        input_names=list(values),
        opset_version=OPSET,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    graph, names = program.model.graph, []
    ir.passes.common.RemoveUnusedNodesPass()(program.model)
    for value in list(graph.initializers.values()):
        name = str(value.name).removeprefix("model.")
        if name in model.state_dict():
            assert value.dtype is not None
            assert value.shape is not None
            value.name = name
            value.const_value = ir.ExternalTensor(
                "weights", 0, None, value.dtype, shape=value.shape, name=name
            )
            names.append(name)
    for value in [value for value in graph.inputs if not value.uses()]:
        graph.inputs.remove(value)
    ir.passes.common.ClearMetadataAndDocStringPass()(
        program.model
    )  # they hold this machine's paths
    for node in graph:
        for value in node.outputs:
            value.metadata_props.clear()
    (GRAPHS / f"{stage}.onnx").write_bytes(ir.to_proto(program.model).SerializeToString())
    (GRAPHS / f"{stage}.txt").write_text("\n".join([*names, ""]), encoding="utf-8")


if __name__ == "__main__":
    for stage in ("read", *STAGES):
        export(stage)
