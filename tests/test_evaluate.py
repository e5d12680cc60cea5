"""The evaluation's tables."""

import numpy as np
import pytest

import ritornello
from core.generate.request import Compose
from core.learn.song import Song
from tests.files import THEME, shifted, theme_midi
from train.evaluate.outputs import outputs_tables
from train.evaluate.pieces import pieces_tables
from train.evaluate.report import estimate
from train.evaluate.strangers import KINDS, paths_of
from train.evaluate.style import distances, spreads, surface
from train.evaluate.system import System
from train.evaluate.variations import variations_table
from train.tvar import Family


def test_lists_are_pooled_for_the_mean_and_resampled_whole():
    assert estimate([[1, 1, 1], [5]], 1) == "2.0 ± 2.0"
    assert estimate([0.25] * 9, 0, 100) == "25 ± 0"


@pytest.mark.parametrize("kind", KINDS)
def test_other_music_is_split_too(kind):
    validation, test = (set(paths_of(kind, split)) for split in ("validation", "test"))
    assert min(len(validation), len(test)) >= 8
    assert not validation & test


def cells(table):
    return {column.header: list(column.cells) for column in table.columns}


def test_a_table_tells_a_copy_and_octave_jumps_from_a_variation(untrained):
    theme = ritornello.read(theme_midi()).piece
    families = [Family("A", theme, [theme.transposed(1)])]
    columns = cells(variations_table("", families, 2, System(untrained, workers=1)))
    people, ours, copy, _ = (float(cell.split()[0]) for cell in columns["Notes shared, %"])
    assert (people, copy) == (0, 100)
    assert 0 < ours < 20
    assert columns["KSC, %"][3] == "100.0 ± 0.0"
    people, _, copy, jumps = columns["Unlike people's"]
    assert (people, copy) == ("nothing", "bars copied")
    assert "leaps" in jumps


def test_workers_give_the_same_takes_as_one_process(untrained):
    requests = [Compose(style="sad", bars=2, takes=2)] * 2
    one, two = (
        [[piece.notes.tolist() for piece in pieces] for pieces in system.answer(requests, "")]
        for system in (System(untrained, workers=1), System(untrained, workers=2))
    )
    assert one == two
    assert one[0] != one[1]


def test_surface_metrics_by_hand():
    notes = [(k, 1, pitch) for k, pitch in enumerate([48, 60, 62, 64, 65, 67, 71, 73])]
    assert surface(ritornello.read(theme_midi(notes=notes)).piece) == (25, 7, 7 / 8)


def test_style_distance_adds_up_each_styles_gaps():
    real = [[np.array([[50, 8, 0.9]])], [np.array([[40, 7, 1.0]])]]
    ours = [[np.array([[47, 8, 0.9]])], [np.array([[43, 9, 0.8]])]]
    assert distances(ours, real) == ["0.00 ± 0.00", "1.00 ± 0.00", "0.100 ± 0.000", "8.2 ± 0.0"]


def test_a_caricature_has_little_spread():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    assert spreads([[rows * [1, 0.5, 0.1]]], [[rows]]) == ["100 ± 0", "50 ± 0", "10 ± 0"]


def test_a_folder_of_outputs_is_scored_and_drawn(tmp_path, capsys):
    piece = ritornello.read(theme_midi()).piece
    songs = [Song("emopia", "a", piece, "sad", split) for split in ("train", "test")]
    (tmp_path / "Q3").mkdir()
    (tmp_path / "Q3/wide.mid").write_bytes(theme_midi(notes=[*THEME[1:], (0, 1, 91)]))
    (tmp_path / "Q3/broken.mid").write_bytes(b"")
    (table,) = outputs_tables(tmp_path, songs, "test", tmp_path)
    assert cells(table)["PR gap"] == ["0.00 ± 0.00", "10.00 ± 0.00"]
    assert "broken.mid" in capsys.readouterr().err
    assert {path.name for path in tmp_path.glob("*.png")} == {"figure-5.png", "figure-6.png"}


def test_a_model_is_scored_in_the_styles_that_both_it_and_the_corpus_have():
    piece = ritornello.read(theme_midi(notes=THEME + shifted(THEME, 32))).piece
    songs = [
        Song("emopia", "a", piece, name, split)
        for name in ("sad", "bach")
        for split in ("train", "test")
    ]
    style, _ = pieces_tables(songs, "test", System("sctg", share=0, workers=1))
    assert (cells(style)["Styles"], cells(style)["Pieces"]) == (["emotions"] * 2, ["2", "1"])
