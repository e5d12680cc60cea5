"""Load any model by name, and write with those of the papers."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.generate.loop import OnProgress
from core.generate.request import Request
from core.models.contents import Contents
from core.models.shipped import MODELS, WEIGHTS
from core.music.piece import Piece


@lru_cache(maxsize=len(MODELS))
def load_model(name: str) -> Contents:
    """A shipped model, or a weights file that the trainer wrote."""
    if name not in MODELS and not Path(name).is_file():
        known = ", ".join(MODELS)
        raise InputError(
            f"there is no model called {name!r}; use one of {known}, or a weights file"
        )
    return Contents.read(WEIGHTS / f"{name}.safetensors" if name in MODELS else Path(name))


def write_as_published(
    weights: Contents, request: Request, rngs: list[np.random.Generator], report: OnProgress
) -> list[Piece]:
    """One take for each generator, from any model but the studio's."""
    from core.generate.compound import write_compound
    from core.generate.remi import write_remi
    from core.generate.scenic import write_scenic
    from core.models.network import stepping

    writers: dict[str, Callable[..., list[Piece]]] = {
        "style": write_compound,
        "variation": write_remi,
        "markov": write_scenic,
    }
    model = weights.model
    with stepping():
        return writers[model.kind](model, request, rngs, report)
