"""Load any model by name, and write with those of the papers."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import InputError
from core.generate.compound import write_compound
from core.generate.loop import OnProgress
from core.generate.remi import write_remi
from core.generate.request import Request
from core.generate.scenic import write_scenic
from core.models.markov import Markov
from core.models.network import Stored
from core.models.sctg import StyleTransformer
from core.models.shipped import MODELS, WEIGHTS
from core.models.studio import Studio
from core.models.variation import VariationTransformer
from core.models.weights import Weights, choose_device, load_weights
from core.music.piece import Piece

WRITERS: dict[type[Stored], Callable[..., list[Piece]]] = {
    StyleTransformer: write_compound,
    VariationTransformer: write_remi,
    Markov: write_scenic,
}


@lru_cache(maxsize=len(MODELS))
def load_model(name: str) -> Weights[Any]:
    """A shipped model, or a weights file that the trainer wrote. It runs on CUDA if it can."""
    if name not in MODELS and not Path(name).is_file():
        known = ", ".join(MODELS)
        raise InputError(
            f"there is no model called {name!r}; use one of {known}, or a weights file"
        )
    path = WEIGHTS / f"{name}.safetensors" if name in MODELS else Path(name)
    return load_weights(path, choose_device(), Studio, *WRITERS)


def write_as_published(
    model: Stored, request: Request, rngs: list[np.random.Generator], report: OnProgress
) -> list[Piece]:
    """One take for each generator, from any model but the studio's."""
    return WRITERS[type(model)](model, request, rngs, report)
