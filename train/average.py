"""Average the studio model's weights: `python -m train.average OUT EARLIER... LATEST`.

A run's start and its end can lie in one valley, and their mean then predicts held-out songs better
than either. Weights that lie far apart give a worse model, so measure the result.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from core.models.studio import Studio
from core.models.weights import load_weights, save_weights


def average(paths: Sequence[Path], out: Path) -> None:
    """The last file gives the habits and the record of training, less a loss that was its own."""
    *earlier, latest = (load_weights(path, torch.device("cpu"), Studio) for path in paths)
    states = [weights.model.state_dict() for weights in (*earlier, latest)]
    latest.model.load_state_dict(
        {name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]}
    )
    save_weights(replace(latest, training=latest.training | {"held_out_loss": {}}), out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("weights", type=Path, nargs="+")
    arguments = parser.parse_args()
    average(arguments.weights, arguments.out)
