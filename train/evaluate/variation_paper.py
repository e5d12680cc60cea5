"""Rebuild the variation paper's Table 1, with small models or with a researcher's own outputs."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.table import Table
from rich.text import Text

from core.errors import InputError
from core.generate.request import Vary
from core.measure.variation import compare, copied_bars, shared_notes
from core.models.shipped import VARIATION_MODELS
from core.music.piece import Piece
from core.music.theme import Theme
from train.datasets import pop909
from train.datasets.files import DataFolder, read_as_stored
from train.evaluate.report import estimate, new_table
from train.evaluate.system import System
from train.evaluate.variations import feature_cells, held_out_files
from train.presets import MARKOV
from train.trainer import WEIGHTS_NAME
from train.tvar import Family, held_out_families
from train.tvar.families import annotated_as_published

TAKES = 10
DATA_SETS = {"pop909": "POP909-TVar", "vgmidi": "VGMIDI-TVar"}
NAMES = {"vatr": "VaTr", "mutr": "MuTr", "fatr": "FaTr", "vama": "VaMa", "studio": "Studio"}
PEOPLE, AS_PUBLISHED = "People", "People, in the paper's setting"
PUBLISHED = {
    "pop909": {
        AS_PUBLISHED: "26.1 / 0.10 / 51.7",
        "VaTr": "19.0 / 0.11 / 41.0",
        "MuTr": "12.0 / 0.12 / 29.0",
        "FaTr": "6.8 / 0.12 / 22.4",
        "VaMa": "15.8 / 0.15 / 52.6",
    },
    "vgmidi": {
        PEOPLE: "25.2 / 0.12 / 32.8",
        "VaTr": "9.7 / 0.16 / 22.4",
        "MuTr": "7.2 / 0.17 / 19.7",
        "FaTr": "4.2 / 0.14 / 19.5",
        "VaMa": "17.4 / 0.14 / 52.0",
    },
}
"""SS, TC and KSC."""


def variation_paper_tables(
    data: Path, split: str, system: System, only: Sequence[str], out: Path
) -> Iterator[Table]:
    """A model that has been trained into `out` stands in for the one that ships."""
    runs = {n: out / (n if n == MARKOV else f"{n}-small") / WEIGHTS_NAME for n in VARIATION_MODELS}
    models = {name: str(path) if path.exists() else name for name, path in runs.items()}
    for source in DATA_SETS:
        families = held_out_families(data, source, split)
        families = families[: system.scaled(len(families))]
        requests = [Vary(theme=Theme(label, theme), takes=TAKES) for label, theme, _ in families]
        rows = {AS_PUBLISHED: _as_published(data, split)} if source == "pop909" else {}
        rows[PEOPLE] = families
        for name, model in (models | {"studio": system.model}).items():
            if only and name not in only:
                continue
            answers = system.using(model).answer(requests, f"{NAMES[name]} on {source}")
            rows[NAMES[name]] = [
                family._replace(variations=takes)
                for family, takes in zip(families, answers, strict=True)
            ]
        yield _table(source, rows)


def own_variations_tables(folder: Path, data: Path, split: str) -> Iterator[Table]:
    """Each file's name begins with its theme's, such as 052_A_0. A subfolder is a system."""
    files = DataFolder(folder)
    paths, scored = list(files.find(r"(.+\.midi?)").values()), set()
    for source in DATA_SETS:
        try:
            families = {family.label: family for family in held_out_families(data, source, split)}
        except InputError as error:
            print(error, file=sys.stderr)
            continue
        systems: dict[str, dict[str, list[Piece]]] = defaultdict(lambda: defaultdict(list))
        for path in paths:
            names = (path.stem[: end.start()] for end in re.finditer(r"_0(?![^\W_])", path.stem))
            if label := next((name for name in names if name in families), None):
                scored.add(path)
                try:
                    piece = read_as_stored(path)
                except InputError as error:
                    print(f"Skipped {error}", file=sys.stderr)
                    continue
                system = path.parent.relative_to(files.root).as_posix()
                systems["Yours" if system == "." else f"Yours: {system}"][label].append(piece)
        if answered := {label for takes in systems.values() for label in takes}:
            rows = {PEOPLE: [family for label, family in families.items() if label in answered]}
            for system, takes in systems.items():
                rows[system] = [families[name]._replace(variations=takes[name]) for name in takes]
            yield _table(source, rows)
    if not scored:
        raise InputError(
            f"{folder}: no MIDI file's name begins with a {split} theme's, such as 052_A_0"
        )
    for path in sorted(set(paths) - scored):
        print(f"Skipped {path}: its name does not begin with a {split} theme's", file=sys.stderr)


def _as_published(data: Path, split: str) -> list[Family]:
    return [
        family
        for midi, labels, alignment in held_out_files(data, split)
        for family in annotated_as_published(
            pop909.read_song(midi, labels, pop909.on_even_bars(alignment)),
            pop909.read_phrases(labels),
        )
    ]


def _table(source: str, rows: dict[str, list[Family]]) -> Table:
    columns = "The paper's", "Pairs", "SS", "TC", "KSC, %", "Bars copied, %", "Notes shared, %"
    table = new_table(f"{DATA_SETS[source]}: {len(rows[PEOPLE])} themes", "Variations", *columns)
    copies = [family._replace(variations=[family.theme]) for family in rows[PEOPLE]]
    for label, families in (rows | {"A copy of the theme": copies}).items():
        features = [[compare(f.theme.notes, v.notes) for v in f.variations] for f in families]
        shares = (
            estimate([[measure(f.theme, v) for v in f.variations] for f in families], 1, 100)
            for measure in (copied_bars, shared_notes)
        )
        pairs = f"{sum(map(len, features)):,}"
        table.add_row(
            Text(label), PUBLISHED[source].get(label, ""), pairs, *feature_cells(features), *shares
        )
    return table
