"""The `train` command. `python -m train` runs it with only torch, numpy and safetensors."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from core.errors import InputError
from train.corpus import PAIRS_FOLDER, PAIRS_NAME
from train.tvar import prepare_pairs


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _at_least(least: float, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not kind(text) >= least:
            raise ArgumentTypeError(f"it must be at least {least}")
        return kind(text)

    return number


def _is_unprepared(data: Path, pattern: str) -> bool:
    """Whether it has no such corpus, or music that has come, gone or changed since."""
    made = [path.stat().st_mtime for path in data.glob(pattern)]
    music = [
        path
        for path in data.rglob("*.[mM][iI][dD]*")
        if not path.relative_to(data).parts[0].startswith(PAIRS_FOLDER)
    ]
    touched = {*music, *(path.parent for path in music)} - {data}
    return not made or any(path.stat().st_ctime > max(made) for path in touched)


def _bring_up_to_date(data: Path, pairs: bool) -> None:
    if not _is_unprepared(data, PAIRS_NAME if pairs else "corpus*.npz"):
        return
    if "LOCAL_RANK" in os.environ:
        command = "data pairs" if pairs else "data prepare"
        raise InputError(f"{data}: its corpus is missing or out of date; run `{command}`")
    if pairs:
        prepare_pairs(data)
    else:
        from train.prepare import prepare

        prepare(data, data)


def main(arguments: Sequence[str]) -> None:
    parser = _Parser("ritornello train", description="Train a model, or go on training it.")
    add = parser.add_argument
    add("preset", help="what to train, such as studio, judge, sctg-small or sctg-paper")
    add("--data", type=Path, required=True, help="a corpus file, or the folder that holds one")
    add("--out", type=Path, help="the run's folder (default: runs/PRESET)")
    add("--minutes", type=_at_least(0.01, float), help="the whole run's length")
    add("--steps", type=_at_least(1, int), help="the whole run's length, in place of --minutes")
    add("--sources", help="only these data sets, such as emopia")
    add("--start-from", type=Path, metavar="WEIGHTS", help="begin a new run from these weights")
    add("--device", choices=["cpu", "cuda"], help="default: cuda where there is one")
    add("--workers", type=_at_least(0, int), help="processes that draw batches, for a GPU")
    add("--batch-words", type=_at_least(1, int), help="words in each process's batch")
    add("--echoes", type=_at_least(1, int), help="times that each batch is learned from")
    add("--learning-rate", type=_at_least(0, float), help="its peak")
    add("--layers", type=_at_least(1, int), help="blocks, in place of the preset's")
    add("--save-seconds", type=_at_least(0, float), default=180, help="time between checkpoints")
    add("--seed", type=_at_least(0, int), default=0)
    options = vars(parser.parse_args(arguments))

    from dataclasses import replace

    from core.models.weights import choose_device
    from train.markov import train_markov
    from train.presets import MARKOV, PRESETS
    from train.trainer import Run, train

    name = options.pop("preset")
    if name not in (*PRESETS, MARKOV):
        known = ", ".join((*PRESETS, MARKOV))
        raise InputError(f"there is no preset called {name!r}; choose from {known}")
    changes = {field: options.pop(field) for field in ("batch_words", "echoes", "learning_rate")}
    preset = PRESETS["vatr-small" if name == MARKOV else name]  # for the data that it learns from
    preset = replace(preset, **{k: v for k, v in changes.items() if v is not None})
    if layers := options.pop("layers"):
        preset = preset.with_layers(layers, options["start_from"])
    if sources := options.pop("sources"):
        wanted = sources.replace(",", " ").split()
        if not set(wanted) <= set(preset.sources):
            raise InputError(f"--sources: {name} can use {', '.join(preset.sources)}")
        preset = replace(preset, sources={source: preset.sources[source] for source in wanted})
    if options["data"].is_dir():
        _bring_up_to_date(options["data"], preset.corpus == PAIRS_NAME)
    options["out"] = options["out"] or Path("runs", name)
    options["device"] = choose_device(options["device"])
    if options["workers"] is None:
        spare = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1
        options["workers"] = max(spare, 0) if options["device"].type == "cuda" else 0
    if name == MARKOV:
        path = train_markov(options["data"], options["out"], list(preset.sources), options["seed"])
        print(f"The graph is complete: {path}", file=sys.stderr)
    else:
        train(preset, Run(**options))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
