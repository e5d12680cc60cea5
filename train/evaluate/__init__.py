"""Measure a model's takes, with default settings, beside real held-out music."""

from pathlib import Path

from rich.console import Console

from core.generate.request import check_choice
from train.corpus import read_corpus
from train.evaluate.pieces import pieces_table
from train.evaluate.strangers import strangers_table
from train.evaluate.variations import dial_table, pop909_pairs, variations_table


def evaluate(data: Path, split: str, model: str, seed: int) -> None:
    check_choice("split", split, ("validation", "test"))
    songs = [song for song in read_corpus(data) if song.split == split]
    pairs = pop909_pairs(data, split)
    console = Console(width=140)
    console.print(pieces_table(songs, model, seed))
    console.print(variations_table(pairs, model, seed))
    console.print(dial_table(pairs, model, seed))
    console.print(strangers_table(split, model, seed))
