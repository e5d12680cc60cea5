"""The commands for data, training and evaluation."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from core.errors import InputError
from core.generate.checks import check_choice
from ritornello.terminal import Device, tell

Data = Annotated[Path, Option(help="The data sets' folder, or yours with a subfolder a style.")]

app = typer.Typer()
data_app = typer.Typer(help="Work with the training data.", rich_markup_mode=None)
app.add_typer(data_app, name="data")


@data_app.command()
def fetch(
    data: Annotated[Path, Option(help="The folder to download to.")],
    only: Annotated[str, Option(help="Some of the data sets, such as emopia,pianist8.")] = "",
) -> None:
    """Download the data sets from their publishers. They are for non-commercial use."""
    from train.datasets import SOURCES, fetch

    wanted = only.replace(",", " ").split() or list(SOURCES)
    for name in wanted:
        check_choice("data set", name, tuple(SOURCES))
    failures = 0
    for advice in fetch.fetch(data, (a for a in fetch.ARCHIVES if a.data_set in wanted)):
        tell(advice)
        failures += 1
    if failures:
        raise InputError(f"{data}: {failures} of the archives must be fetched by hand")


@data_app.command()
def prepare(
    data: Data,
    out: Annotated[Path | None, Option(help="The folder to write to. Default: --data.")] = None,
) -> None:
    """Turn the data sets into one corpus file."""
    from train.prepare import prepare

    songs = prepare(data, out or data)
    for (source, split), count in sorted(Counter((s.source, s.split) for s in songs).items()):
        print(f"{source:10} {split:11} {count:6,} pieces")
    print(f"{sum(len(song.piece.notes) for song in songs):,} notes")


@data_app.command()
def pairs(
    data: Annotated[Path, Option(help="The data sets' folder, or any folder of MIDI files.")],
    out: Annotated[Path | None, Option(help="The folder to write to. Default: --data.")] = None,
) -> None:
    """Extract themes and their variations, as MIDI files with an index."""
    from train.tvar.extraction import extract
    from train.tvar.files import write_pairs

    found, bounds = extract(data)
    if bounds:
        print(f"Similarity bounds: {bounds.lower} and {bounds.upper}")
    counts: Counter[tuple[str, str]] = Counter()
    for _, theme, variations in found:
        counts[theme.song.source, theme.song.split] += len(variations)
    for (source, split), count in sorted(counts.items()):
        print(f"{source:10} {split:11} {count:6,} pairs")
    print(f"The index is {write_pairs(found, out or data)}")


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)
def train(context: typer.Context) -> None:
    """Train a model, or go on training it."""
    from train.__main__ import main

    main(context.args)


@app.command()
def evaluate(
    data: Data,
    subject: Annotated[
        str,
        Argument(
            help="studio, style-paper, variation-paper, or a folder with a subfolder a style."
        ),
    ] = "studio",
    split: Annotated[str, Option(help="validation, for tuning, or test.")] = "validation",
    model: Annotated[str, Option(help="The name or weights file of the model.")] = "studio",
    out: Annotated[Path, Option(help="For the tables, figures and trained models.")] = Path(
        "runs/evaluation"
    ),
    seed: Annotated[int, Option(min=0)] = 0,
    only: Annotated[
        str, Option(help="Some of the tables (pieces,dial), or of the systems (vatr,vama).")
    ] = "",
    share: Annotated[float, Option(min=0, max=1, help="Of the usual number of takes.")] = 1,
    outputs: Annotated[
        Path | None, Option(help="With variation-paper: a folder of your own variations.")
    ] = None,
    device: Device = None,
) -> None:
    """Measure takes beside real held-out music."""
    from train.evaluate import evaluate
    from train.evaluate.system import System

    parts = only.replace(",", " ").split()
    evaluate(subject, data, split, System(model, seed, share), parts, out, outputs)
