"""Workspaces on disk and in files, and the drafts, corrections and MIDI files behind the page."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing import active_children
from unittest.mock import Mock

import anyio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ritornello
from core.generate.listener import Listener
from core.learn import adapter
from core.music.keys import Key
from core.music.piece import Section
from core.music.read.midi import settings_in
from core.render.audio import PIANO
from ritornello import InputError
from tests.files import MELODY, notes_of, shifted, theme_midi
from tests.files import THEME as THEME_NOTES
from webapp import host, tasks, themes
from webapp.exports import exported
from webapp.host import KEY_HEADER, Host
from webapp.records import Marks, Order, Reading, Sheet, new_id
from webapp.store import Workspace, read_saved, theme_of
from webapp.views import sheet_view
from webapp.worker import Worker

FIRST_FORMAT = b"""{"ritornello_workspace": 1}
{"id":"00000000000000aa","made":1.0,"kind":"take","title":"Sad","number":7,"starred":true,\
"batch":"00000000000000bb","order":{"command":"compose","style":"sad","seed":5},"facts":\
{"key":"D minor","tempo":60.0,"metre":"3/4","bars":2,"pickup":0.0,"seconds":6.0,"loops":false}}
{"music":{"notes":[[0,1440,62,70,0],[1440,1440,65,70,0]],"metres":["3/4","3/4"],\
"tempos":[[0,60.0]],"key":"D minor","pedals":[[80,1440]],"sections":[[1,"B",null]],"loops":false}}
"""
THEME = themes.uploaded(theme_midi(), "tune.mid")


def take(number=1, source=None):
    changes = {"id": new_id(), "kind": "take", "number": number, "source": source}
    return THEME[0].model_copy(update=changes), THEME[1]


@pytest.fixture
def store(tmp_path):
    return Workspace(tmp_path / "one", tmp_path, 10**6)


@pytest.mark.parametrize(
    "saved", [FIRST_FORMAT, b"\xef\xbb\xbf" + FIRST_FORMAT.replace(b"\n", b"\r\n")]
)
def test_a_file_of_the_first_format_opens_once_however_often_it_is_opened(store, saved):
    assert themes.pieces_to_learn(saved, [], 0) == {}
    store.merge(read_saved(saved))
    store.merge(read_saved(b"".join(store.saved())))
    (card,) = store.cards()
    assert (card.number, card.starred, card.order.seed) == (7, True, 5)
    assert notes_of(theme_of(store.entry(card.id)).piece) == [(0, 3, 62), (3, 3, 65)]
    assert store.next_numbers(1) == range(8, 9)


def test_takes_from_a_file_are_renumbered_only_if_they_clash(store):
    store.merge([take(7)])
    store.merge(read_saved(FIRST_FORMAT))
    assert sorted(card.number for card in store.cards()) == [7, 8]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a saved"),
        (theme_midi(), "not a saved"),
        (FIRST_FORMAT[:-40], "cut short"),
        (FIRST_FORMAT.replace(b": 1}", b": 2}"), "newer Ritornello"),
        (FIRST_FORMAT.replace(b"00000000000000aa", b"../../../../aaaa"), "damaged"),
        (FIRST_FORMAT.replace(b"[1440,1440", b"[9440,1440"), "damaged"),
    ],
)
def test_a_bad_workspace_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_saved(data)


DIGITS = [index for index, byte in enumerate(FIRST_FORMAT) if chr(byte).isdigit()]


@given(st.lists(st.tuples(st.sampled_from(DIGITS), st.sampled_from(b"0123456789-")), max_size=3))
def test_whatever_opens_can_be_drawn_and_exported(changes):
    data = bytearray(FIRST_FORMAT)
    for index, byte in changes:
        data[index] = byte
    entries = []
    with suppress(InputError):
        entries = read_saved(bytes(data))
    assert len(exported(entries, ["mid", "musicxml"], [], PIANO)) == 2 * len(entries)
    assert all(sheet_view(sheet)["notes"] for _, sheet in entries)


def test_a_full_workspace_gives_up_only_what_was_removed_and_is_not_needed(store):
    parent, spare = take(1), take(2)
    child = take(3, parent[0].id)
    store.add([parent, spare, child])
    full = replace(
        store, most_bytes=sum(path.stat().st_size for path in store.folder.iterdir()) - 9
    )
    with pytest.raises(InputError, match="workspace is full"):
        full.make_room()
    store.mark({entry[0].id: Marks(removed=True) for entry in (parent, spare)})
    assert len(store.sweep()) == 3
    full.make_room()
    assert [card.number for card in store.cards()] == [1, 3]


def test_files_that_a_power_cut_emptied_cost_only_their_own_take(store):
    whole, emptied, missing = take(4), take(5), take(6)
    store.add([whole, emptied, missing])
    for name in ("workspace.json", f"{emptied[0].id}.sheet"):
        store.write(name, b"")
    (store.folder / f"{missing[0].id}.sheet").unlink()
    assert store.next_numbers(1) == range(7, 8)
    assert [card.number for card, _ in read_saved(b"".join(store.saved()))] == [4]


def test_one_take_named_over_and_over_is_no_way_round_the_cap(store):
    store.add([THEME])
    assert len(store.entries([THEME[0].id] * 3)) == 3
    with pytest.raises(InputError, match="too much music"):
        store.entries([THEME[0].id] * 1000)


def test_a_saved_file_has_the_pieces_of_every_style_that_is_missing(store):
    for name in ("mine", "Ours"):
        (store.home / "styles" / name).mkdir(parents=True)
        (store.home / "styles" / name / "piece.mid").write_bytes(theme_midi())
    saved = b"".join(store.saved())
    ((name, [(card, sheet)]),) = themes.pieces_to_learn(saved, ["ours"], 10**6).items()
    assert (name, card.removed, sheet) == ("mine", True, THEME[1])
    with pytest.raises(InputError, match="too large"):
        themes.pieces_to_learn(saved, [], len(sheet))
    with pytest.raises(InputError, match="damaged"):
        themes.pieces_to_learn(saved.replace(b'["', b'[7, "'), [], 10**6)


def test_a_chain_keeps_the_changes_of_key_inside_its_takes():
    piece, minor = theme_of(THEME).piece, Key.parse("F minor")
    sections = Section(0, "A"), Section(2, "B"), Section(4, "Minore", minor)
    link = take()[0], Sheet.dump(replace(piece, sections=sections))
    chain = theme_of(themes.chained([link, link])).piece
    assert [(bar, key) for bar, _, key in chain.sections] == [
        (0, piece.key),
        (4, minor),
        (8, piece.key),
        (12, minor),
    ]


@pytest.mark.parametrize(("bars", "what"), [("3-3", "Bar 3"), (3, "Bar 3"), ("3-4", "Bars 3-4")])
def test_a_take_says_which_bars_were_redone(store, monkeypatch, bars, what):
    monkeypatch.setenv("RITORNELLO_HOME", str(store.home))
    emit = Mock(side_effect=InterruptedError)
    with pytest.raises(InterruptedError):
        tasks.write(Order(command="redo", bars=bars), THEME, store.home, emit)
    assert emit.call_args.args[0]["slots"][0]["what"] == f"{what} redone"


def fall_silent(emit):
    emit({"pid": os.getpid()})
    time.sleep(600)


def test_a_retired_worker_ends_though_its_task_has_fallen_silent():
    async def first_message():
        return await anext(batch[0] async for batch in worker.run(fall_silent) if batch)

    worker = Worker()
    pid = anyio.run(first_message)["pid"]
    (process,) = (child for child in active_children() if child.pid == pid)
    worker.retire()
    process.join(60)
    assert process.exitcode == 0


def test_a_full_host_forgets_whoever_has_been_away_longest(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "MAX_VISITORS", 2)
    here = Host.listening_on("0.0.0.0", tmp_path)
    visitors = [here.visitor({KEY_HEADER: digit * 32, "host": "localhost"}) for digit in "012"]
    for visitor, seen in zip(visitors, (20, 10, 30), strict=True):
        here.make_room(visitor)
        visitor.workspace.add([THEME])
        os.utime(visitor.workspace.folder, (seen, seen))
    assert [len(visitor.workspace.cards()) for visitor in visitors] == [1, 0, 1]
    assert not any(visitor.local for visitor in visitors)


def test_the_app_reopens_the_local_workspace_that_was_used_last(tmp_path):
    here = Host.listening_on("127.0.0.1", tmp_path)
    assert here.last_key() == ""
    here.make_room(here.visitor({KEY_HEADER: "a" * 32, "host": "localhost:7860"}))
    here.make_room(here.visitor({KEY_HEADER: "b" * 32, "host": "music.example"}))
    assert here.last_key() == "a" * 32


def test_a_lesson_reports_its_progress_and_leaves_nothing_if_it_is_stopped(store, monkeypatch):
    monkeypatch.setattr(adapter, "STEPS", (2, 2))
    monkeypatch.setattr(adapter, "BATCH_WORDS", 128)
    with pytest.raises(InterruptedError):
        tasks.learn("mine", [THEME], store.home, Mock(side_effect=InterruptedError))
    assert store.styles() == {}
    messages = []
    tasks.learn("mine", [THEME], store.home, messages.append)
    shares = [message["progress"] for message in messages]
    assert shares == sorted(shares)
    assert (shares[0] < 0.01, shares[-1], list(store.styles())) == (True, 1, ["mine"])


def test_a_new_metre_moves_the_barlines_and_not_the_notes():
    upload = themes.uploaded(theme_midi(notes=shifted(MELODY, 8)), "tune.mid")
    piece = theme_of(themes.corrected(upload, Reading(metre="6/8", pickup=1))).piece
    assert notes_of(piece) == shifted(MELODY, 2)
    assert (piece.bars, piece.pickup_quarters, piece.qpm) == (11, 1, 96)
    with pytest.raises(InputError, match="shorter than a bar"):
        themes.corrected(upload, Reading(pickup=4))


ORDERS = [
    ("compose", {"path": "calm:2,tense", "bars": 4, "key": "Gb major", "metre": "6/8"}),
    ("vary", {"keep": "melody,bass", "bars": (3, 6), "style": "sad", "closeness": 0.3}),
    ("redo", {"bars": "3-4"}),
    ("continue", {"bars": 4, "chords": "C | G♯dim | " * 2}),
    ("suite", {"variations": "minor,triplets+happy", "bars": "1-2"}),
    ("layers", {"styles": "calm,tense", "bars": "1-2"}),
]


@pytest.mark.parametrize(("command", "options"), ORDERS)
def test_drafts_change_no_note_and_a_takes_file_says_how_to_write_it_again(command, options):
    write, drafts = tasks.COMMANDS[command], {}
    theme = [] if command == "compose" else [theme_midi()]
    listener = Listener(on_draft=lambda slot, draft: drafts.setdefault(slot, draft))
    takes = write(*theme, **options, takes=1, seed=4, on_progress=listener)
    assert set(drafts) == set(range(len(takes)))
    assert all(0 < ready <= piece.end for piece, ready in drafts.values())

    settings = settings_in(takes[-1].midi())
    assert settings.pop("command") == command
    assert write(*theme, **settings, takes=1)[-1].midi() == takes[-1].midi()


def test_every_draft_knows_a_pickup_for_what_it_is(monkeypatch):
    monkeypatch.setattr("core.generate.studio.DRAFTING_SHARE", np.inf)
    firsts = []
    listener = Listener(on_draft=lambda slot, draft: firsts.append(draft.piece.first_bar))
    ritornello.vary(
        theme_midi(notes=shifted(THEME_NOTES, 1)), takes=1, seed=0, on_progress=listener
    )
    assert len(firsts) > 2
    assert set(firsts) == {1}


def test_each_hand_has_a_track_with_the_pedal():
    (take,) = ritornello.compose("calm", bars=4, takes=1, seed=0)
    right, left = take.to_pretty_midi().instruments
    assert (right.name, left.name) == ("Right hand", "Left hand")
    high, low = (np.mean([note.pitch for note in hand.notes]) for hand in (right, left))
    assert high > low + 7
    assert len(right.control_changes) == len(left.control_changes) == 2 * len(take.piece.pedals) > 0
