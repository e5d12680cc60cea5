"""Whether pieces in other metres have those metres' accents."""

from rich.table import Table

from core.generate.request import Compose
from core.learn.song import Song
from core.measure.texture import accents
from core.music.metre import Metre
from core.music.piece import Piece
from train.evaluate.pieces import passages
from train.evaluate.report import estimate, new_table
from train.evaluate.system import System

CASES = {"3/4": ("chopin", "sad", "einaudi"), "6/8": ("happy", "game", "yiruma")}
TAKES = 12


def metres_table(songs: list[Song], split: str, system: System) -> Table:
    title = "Accents: the weight of a place in the bar, over that of the next rank of places"
    table = new_table(title, "Metre", "Music", "Pieces", "Downbeats", "Other beats")

    def add_row(metre: Metre, label: str, groups: list[list[Piece]]) -> None:
        found = [list(map(accents, group)) for group in groups]
        cells = (estimate([[row[i] for row in group] for group in found], 1) for i in range(2))
        table.add_row(str(metre), label, str(sum(map(len, groups))), *cells)

    for text, styles in CASES.items():
        metre = Metre.parse(text)
        requests = [Compose(style=name, metre=metre, takes=system.scaled(TAKES)) for name in styles]
        for name, pieces in zip(styles, system.answer(requests, f"In {metre}"), strict=True):
            add_row(metre, name, [[piece] for piece in pieces])
        scores = [song for song in songs if song.split == split and not song.played]
        real = {f"real {name}": [song for song in scores if song.style == name] for name in styles}
        for label, members in (real | {"all real scores": scores}).items():
            found = ([p for p in passages(s.piece) if set(p.metres) == {metre}] for s in members)
            if groups := list(filter(None, found)):
                add_row(metre, label, groups)
    return table
