"""Measure a model's takes, with default settings, beside real held-out music."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from core.errors import InputError
from core.generate.checks import check_choice
from core.generate.systems import load_model
from train.corpus import read_corpus
from train.evaluate import variations
from train.evaluate.cues import cues_tables
from train.evaluate.metres import metres_table
from train.evaluate.outputs import outputs_tables
from train.evaluate.pieces import judge_table, pieces_tables
from train.evaluate.strangers import strangers_table
from train.evaluate.style_paper import style_paper_tables
from train.evaluate.system import System
from train.evaluate.variation_paper import NAMES, own_variations_tables, variation_paper_tables
from train.trainer import make_folder

SUBJECTS = ("studio", "style-paper", "variation-paper")
PARTS = ("judge", "pieces", "metres", "variations", "dial", "restyling", "strangers", "cues")


def evaluate(
    subject: str,
    data: Path,
    split: str,
    system: System,
    parts: Sequence[str],
    out: Path,
    outputs: Path | None = None,
) -> None:
    """`subject` is one of `SUBJECTS` or a folder of pieces, and `outputs` a folder of variations.
    Tables are also kept in `out`."""
    if outputs and subject != "variation-paper":
        raise InputError("--outputs goes with variation-paper; name a folder of pieces by itself")
    check_choice("split", split, ("validation", "test"))
    for part in parts:
        check_choice("part", part, tuple(NAMES) if subject == "variation-paper" else PARTS)
    if not Path(subject).is_dir():
        check_choice("folder or subject", subject, SUBJECTS)
    # A bad name is refused before any work is done.
    if not load_model(system.model).is_studio and subject == "studio":
        parts = parts or ["pieces"]
    if subject == "studio":
        tables = _studio_tables(data, split, system, parts or PARTS)
    elif subject == "style-paper":
        tables = style_paper_tables(data, split, system, out)
    elif outputs:
        tables = own_variations_tables(outputs, data, split)
    elif subject == "variation-paper":
        tables = variation_paper_tables(data, split, system, parts, out)
    else:
        tables = outputs_tables(Path(subject), read_corpus(data), split, out)

    make_folder(out)
    name = "outputs" if outputs or subject not in SUBJECTS else subject
    path = out / f"{'-'.join([name, split, *parts])}.md"
    console = Console(width=200, record=True)
    for table in tables:
        console.print(table)
        console.save_text(str(path), clear=False)


def _studio_tables(data: Path, split: str, system: System, parts: Sequence[str]) -> Iterator[Table]:
    songs = read_corpus(data)
    if "judge" in parts:
        yield judge_table(songs, split)
    if "pieces" in parts:
        yield from pieces_tables(songs, split, system)
    if "metres" in parts:
        yield metres_table(songs, split, system)
    if {"variations", "dial", "restyling"} & set(parts):
        by_song = variations.pop909_families(data, split)
        melodies = variations.first_melodies(by_song)
        themes = [family.theme for family in melodies]
    if "variations" in parts:
        yield variations.variations_table("Each song's first melody", melodies, 4, system)
        phrases = [family for families in by_song for family in families]
        yield variations.variations_table("Every repeated phrase", phrases, 2, system)
    if "dial" in parts:
        yield variations.dial_table(themes, system)
    if "restyling" in parts:
        yield variations.restyling_table(themes, system)
    if "strangers" in parts:
        yield strangers_table(split, system)
    if "cues" in parts:
        yield from cues_tables(system)
