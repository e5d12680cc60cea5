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
from core.models.brief import Brief
from core.models.shipped import GRAPHS
from core.models.steps import EXPORTED, STAGES, Values
from core.models.studio import Studio
from core.music.metre import COMMON_TIME, lay_out

OPSET = 23
BATCH, CACHED = 3, 5


class _Buffers(Cache):
    """A cache that is only read. The new keys and values are gathered for the caller to store."""

    def __init__(self, values: Values) -> None:
        self.values, self.length = values, values["position"]
        self.new: list[Tensor] = []

    def attend(self, layer: nn.Module, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        keys, values = (self.values[f"store{len(self.new) + n}"] for n in range(2))
        self.new += [k, v]
        q = q * q.shape[-1] ** -0.5
        past = q @ keys.mT + self.values["masks"][:, None, None]
        weights = torch.cat([(q * k).sum(-1, keepdim=True), past], -1).softmax(-1)
        return weights[..., :1] * v + weights[..., 1:] @ values

    def advance(self, steps: int) -> None:
        """The caller counts."""


class _Stage(nn.Module):
    def __init__(self, model: Studio, stage: str) -> None:
        super().__init__()
        self.model, self.stage = model, stage

    def forward(self, values: Values) -> tuple[Tensor, ...]:
        cache = _Buffers(values)
        state, found = STAGES[self.stage](self.model, values | {"cache": cache})
        new = [torch.stack(cache.new)[:, :, :, 0]] if cache.new else []
        return state.clone(), found, *new


def _example() -> tuple[Values, Values]:
    """Inputs, and which of their axes may have any size."""
    cues = Brief(lay_out((COMMON_TIME,)), {}).cues(np.arange(BATCH))
    values = {name: torch.from_numpy(cue)[:, None] for name, cue in cues._asdict().items()} | {
        "previous": torch.zeros(BATCH, 1, 3, dtype=torch.int64),
        "then": torch.zeros(BATCH, 1, 2),
        "state": torch.zeros(BATCH, 1, EXPORTED.width),
        "chosen": torch.zeros(BATCH, 1, dtype=torch.int64),
        "masks": torch.zeros(BATCH, CACHED),
    }
    batch, cached = Dim("batch"), Dim("cached")
    axes: Values = {name: {0: batch} for name in values} | {"masks": {0: batch, 1: cached}}
    for number in range(2 * EXPORTED.layers):
        shape = BATCH, EXPORTED.heads, CACHED, EXPORTED.width // EXPORTED.heads
        values[f"store{number}"], axes[f"store{number}"] = torch.zeros(shape), {0: batch, 2: cached}
    return values | {"position": torch.tensor(0)}, axes | {"position": None}


def export(stage: str) -> None:
    """Beside the graph goes a list of the weights that it needs."""
    model, (values, axes) = Studio(EXPORTED).eval(), _example()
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
    for stage in STAGES:
        export(stage)
