"""The fingerprint search, and the extraction of themes and variations."""

import csv
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ritornello
from core.learn.song import Song
from core.measure.fingerprint import best_in_windows, points_of, similarity
from core.measure.search import Corpus, prepared
from core.music.joining import later
from core.music.metre import COMMON_TIME, Metre
from core.music.notes import make_notes
from core.music.piece import Piece
from core.music.write import to_midi
from ritornello import InputError
from train.__main__ import _is_unprepared
from train.corpus import OWN, PAIRS_NAME
from train.datasets.pop909 import Phrase, on_even_bars
from train.evaluate.variation_paper import own_variations_tables
from train.tvar import held_out_families
from train.tvar.extraction import extract
from train.tvar.families import (
    PUBLISHED,
    Passage,
    annotated,
    calibrate,
    from_annotations,
    from_windows,
    statements,
)
from train.tvar.files import write_pairs

EIGHT_BARS = (COMMON_TIME,) * 8


def tune(seed):
    """The pitches of eight bars of quarter notes, which move by two to five semitones."""
    steps = np.random.default_rng(seed).choice([-5, -4, -3, -2, 2, 3, 4, 5], 32)
    return 64 + steps.cumsum().clip(-30, 30)


def varied(pitches, changed=(5, 13, 21, 29)):
    """Four changed notes spoil twelve of the thirty triples."""
    return pitches + np.isin(np.arange(32), changed)


def piece_of(*tunes):
    pitches = np.concatenate(tunes)
    notes = make_notes(np.arange(len(pitches)) * 480, 480, pitches)
    return Piece(notes, EIGHT_BARS * len(tunes))


def song_of(labels, *tunes, split="train"):
    phrases = [Phrase(label, 8 * index, 8) for index, label in enumerate(labels)]
    bars = tuple((phrase.start, 8) for phrase in phrases)
    return Song("pop909", labels, piece_of(*tunes), split=split, phrases=bars), phrases


def corpus_of(pieces):
    return Corpus(prepared(points_of(piece.notes)) for piece in pieces)


def test_a_varied_passage_is_found_among_many_songs_in_another_key():
    songs = [piece_of(tune(2 * n), tune(2 * n + 1)) for n in range(60)]
    songs[41] = piece_of(tune(500), varied(tune(7)) + 3)
    corpus, query = corpus_of(songs), points_of(piece_of(tune(7)).notes)
    proposed = corpus.propose(query)
    assert proposed[:2] == [3, 41]
    found = corpus.search(query, proposed, 50)
    assert found == corpus.search(query, range(60), 50)
    assert [place[:2] for place in found] == [(3, 32), (41, 32)]
    assert 100 == found[0].score > found[1].score > 50


def test_a_query_with_few_fingerprints_finds_nothing():
    scale = piece_of(np.arange(32) + 40)
    assert corpus_of([scale]).search(points_of(scale.notes), [0], 1) == []


@given(st.integers(0, 10**6))
def test_the_best_window_is_that_of_trying_each(seed):
    rng = np.random.default_rng(seed)
    query, lookup = (
        points_of(
            make_notes(
                rng.integers(1, 4 * beats, 3 * beats) * 120, 1, rng.integers(60, 64, 3 * beats)
            )
        )
        for beats in (6, 12)
    )
    times = lookup[:, 0]
    windows = (
        lookup[(times > k) & (times <= k + query[-1, 0] + 1)] for k in range(12) if k < times[-1]
    )
    assert best_in_windows(query, lookup) == max(similarity(query, w, 100) for w in windows)


def test_copies_of_the_theme_or_of_a_variation_are_dropped():
    a = tune(1)
    song, phrases = song_of("AAAABXX", a, a + 2, varied(a), varied(a), tune(2), a, varied(a))
    ((label, theme, variations),) = annotated(song, phrases)
    assert (label, theme.start, [v.start for v in variations]) == ("A", 0, [2 * 32 * 480])


def test_passages_are_compared_with_the_papers_cut_but_kept_whole():
    passage = Passage(song_of("AB", tune(1), tune(2))[0], 0, EIGHT_BARS)
    assert passage.points[[0, -1], 0].tolist() == [1, 32]
    assert passage.piece.notes["onset"][[0, -1]].tolist() == [0, 31 * 480]


def test_the_bounds_are_the_means_of_each_themes_extremes():
    a, b = tune(1), tune(2)
    song, phrases = song_of("AAABB", a, a, np.full(32, 60), b, b)
    assert calibrate(statements(song, phrases).values()) == pytest.approx((50, 100), abs=4)


@pytest.mark.parametrize(("split", "count"), [("train", 1), ("test", 0)])
def test_the_search_adds_variations_from_other_songs_of_the_same_split(split, count):
    a = tune(1)
    home, phrases = song_of("AAB", a, a, tune(5))
    songs = [home, song_of("CDE", tune(3), varied(a), tune(4), split=split)[0]]
    corpus = corpus_of(song.piece for song in songs)
    found = list(from_annotations(0, statements(home, phrases), songs, corpus, PUBLISHED))
    assert [v.piece.notes["pitch"].tolist() for f in found for v in f.variations] == [
        varied(a).tolist()
    ] * count


def test_even_bars_take_the_offset_that_most_bars_have():
    alignment = {"zero_tick": "10", "ppq": "100", "beats_per_bar": "4", "bar_beats": "2x4 1x2 9x4"}
    assert on_even_bars(alignment)["zero_tick"] == "-190"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine/deep").mkdir(parents=True)
    for n, name in enumerate(["=1+1.mid", "deep/a b.mid", "deep/a-b.MID"]):
        piece = piece_of(tune(n), tune(10 + n), varied(tune(n)), tune(20 + n))
        (tmp_path / "mine" / name).write_bytes(to_midi(piece))
    (tmp_path / "mine/z.mid").write_bytes(b"MThd")
    return tmp_path / "mine"


def test_a_folder_of_ones_own_becomes_pairs_with_an_index(folder, capsys):
    index = write_pairs(extract(folder)[0], folder)
    assert "z.mid" in capsys.readouterr().err
    with index.open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if "bar1" in row["theme"]]
    assert [row["song"] for row in rows] == ["'=1+1.mid", "deep/a b.mid", "deep/a-b.MID"]
    for n, row in enumerate(rows):
        theme, variation = (
            ritornello.read(index.parent / row[k]).piece for k in ("theme", "variation")
        )
        assert theme.notes["pitch"].tolist() == tune(n).tolist()
        assert variation.notes["pitch"].tolist() == varied(tune(n)).tolist()
    assert held_out_families(folder, OWN, "validation")[0].label == "deep-a-b_bar1"


def test_extracting_again_reads_none_of_its_own_files_and_loses_no_edit(folder):
    def files(name):
        return {p.name: p.read_bytes() for p in (folder / name).rglob("*.*")}

    for _ in range(2):
        index = write_pairs(extract(folder)[0], folder)
    assert len(list(folder.glob("ritornello-pairs*"))) == 1
    before = files("ritornello-pairs")
    index.write_bytes(b"\xe9;edited")
    write_pairs(extract(folder)[0], folder)
    assert files("ritornello-pairs") == before
    assert files("ritornello-pairs-old-1") == before | {"index.csv": b"\xe9;edited"}


def test_pairs_are_out_of_date_once_a_file_is_added_at_any_depth(folder):
    write_pairs(extract(folder)[0], folder)
    assert not _is_unprepared(folder, PAIRS_NAME)
    os.utime(folder / PAIRS_NAME, (0, (folder / "deep").stat().st_ctime + 0.001))
    (folder / "new.mid").write_bytes(b"")
    assert _is_unprepared(folder, PAIRS_NAME)


def test_a_return_on_a_half_quarter_lines_up_with_its_theme():
    first, again = piece_of(tune(1)).notes[:28], piece_of(varied(tune(1))).notes[:28]
    piece = Piece(np.r_[first, later(again, 9 * 1680)], (Metre(7, 8),) * 18)
    found = next(from_windows(Song(OWN, "a", piece), corpus_of([piece]), 95))
    assert [passage.start for passage in found.variations] == [9 * 1680]


def test_a_folder_without_returns_is_refused(tmp_path):
    (tmp_path / "a.mid").write_bytes(to_midi(piece_of(tune(1), tune(2), tune(3))))
    with pytest.raises(InputError, match="come back varied"):
        extract(tmp_path)


def test_a_researchers_outputs_are_scored_beside_peoples_and_a_copy(tmp_path, capsys):
    a = tune(1)
    song, phrases = song_of("AA", a, varied(a), split="test")
    write_pairs(annotated(song, phrases), tmp_path)
    (tmp_path / "out/[up]").mkdir(parents=True)
    for name, data in {
        "[up]/AA_A_0_seed_0": to_midi(piece_of(a + 1)),
        "AA_A_0-2": b"",
        "other": b"",
    }.items():
        (tmp_path / f"out/{name}.mid").write_bytes(data)
    (table,) = own_variations_tables(tmp_path / "out", tmp_path, "test")
    columns = {c.header: [str(cell).split(" ±")[0] for cell in c.cells] for c in table.columns}
    assert columns["Variations"] == ["People", "Yours: [up]", "A copy of the theme"]
    assert columns["Bars copied, %"] == ["50.0", "0.0", "100.0"]
    assert columns["KSC, %"][1:] == ["0.0", "100.0"]
    assert columns["SS"][1] == columns["SS"][2] != columns["SS"][0]
    errors = capsys.readouterr().err
    assert "AA_A_0-2" in errors
    assert "other.mid" in errors
