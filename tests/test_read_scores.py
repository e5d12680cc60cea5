"""MusicXML, MXL and ABC."""

import pytest

import ritornello
from ritornello import InputError
from tests.files import abc, musicxml, notes_of, xml_note, zipped

C, D, E, F = map(xml_note, "CDEF")
CUE_CHORD = E.replace("<pitch>", "<cue/><pitch>") + F.replace("<pitch>", "<cue/><chord/><pitch>")
OPEN = '<barline location="left"><repeat direction="forward"/></barline>'
CLOSE = '<barline location="right"><repeat direction="backward"/></barline>'


def ending(number, content):
    start, stop = (f'<ending number="{number}" type="{kind}"/>' for kind in ("start", "stop"))
    return f'<barline location="left">{start}</barline>{content}<barline>{stop}</barline>'


def sound(attribute):
    return f"<direction><direction-type><words/></direction-type><sound {attribute}/></direction>"


def pitches(data):
    return ritornello.read(data).piece.notes["pitch"].tolist()


@pytest.mark.parametrize(
    "data",
    [
        musicxml(C, D),
        musicxml(C, D, encoding="UTF-16"),
        musicxml(C, D, encoding="ISO-8859-1"),
        b"\xef\xbb\xbf" + musicxml(C, D),
        zipped({"META-INF/container.xml": "<container/>", "été.xml": musicxml(C, D)}),
        musicxml(
            "<harmony><root><root-step>G</root-step></root><kind>major</kind></harmony>" + C, D
        ),
        abc("C4 | D4 |]"),
        b"\xef\xbb\xbf" + abc("C4 | D4 |]").replace(b"\n", b"\r\n"),
        abc("C4 | D4 |]").removeprefix(b"X:1\n"),
        abc("C4 |\n\nD4 |]\n\nCollected in Dublin by a fiddler."),
        musicxml(C + "<backup><duration>24</duration></backup>" + CUE_CHORD, D),
        abc("u(C4 | kD4) |]"),
        abc('"G7" !trill! C4 | {E}D4 |] % a comment\nw: la la'),
    ],
)
def test_every_form_gives_the_same_notes(data):
    theme = ritornello.read(data)
    assert notes_of(theme.piece) == [(0, 4, 60), (4, 4, 62)]
    assert not any("could not" in remark for remark in theme.remarks)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (musicxml(C, OPEN + D + CLOSE, E), [60, 62, 62, 64]),
        (musicxml(OPEN + C, ending(1, D + CLOSE), ending(2, E), F), [60, 62, 60, 64, 65]),
        (musicxml(C + sound('fine="yes"'), D + sound('dacapo="yes"')), [60, 62, 60]),
        (abc("|: C4 |1 D4 :|2 E4 | F4 |]"), [60, 62, 60, 64, 65]),
    ],
)
def test_repeats_are_taken_as_a_player_takes_them(data, expected):
    assert pitches(data) == expected


@pytest.mark.parametrize(
    "data",
    [
        musicxml(*(xml_note("C", extra=f'<tie type="{end}"/>') for end in ("start", "stop"))),
        abc("C4- | C4 |]"),
    ],
)
def test_a_tie_over_the_barline_is_one_note(data):
    assert notes_of(ritornello.read(data).piece) == [(0, 8, 60)]


@pytest.mark.parametrize("text", ["72", "c. 72"])
def test_a_tempo_mark_may_be_approximate(text):
    mark = f"<metronome><beat-unit>quarter</beat-unit><per-minute>{text}</per-minute></metronome>"
    assert (
        ritornello.inspect(musicxml(sound('tempo="72"').replace("<words/>", mark) + C))["tempo"]
        == 72
    )


def test_a_long_cadenza_is_spread_over_bars():
    piece = ritornello.read(musicxml(C, D * 9 + xml_note("E", 1), F)).piece
    assert (piece.bars, notes_of(piece)[-1]) == (12, (41, 4, 65))


def test_a_transposing_instrument_is_read_at_sounding_pitch():
    clarinet = "<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic></transpose>"
    assert pitches(musicxml(D, E, attributes=clarinet)) == [60, 62]


@pytest.mark.parametrize(
    ("body", "onsets"),
    [
        ("C z3 | D4 |", [0, 4]),
        ("C z | D2 z2 | z4 | E x3 |", [2, 4, 12]),
        ("C4 | Z2 | D z3 | E4 |", [0, 12, 16]),
    ],
)
def test_abc_bars_may_end_with_rests(body, onsets):
    piece = ritornello.read(abc(body)).piece
    assert [at for at, _, _ in notes_of(piece)] == onsets
    assert set(map(str, piece.metres)) == {"4/4"}


def test_abc_voices_sound_together():
    piece = ritornello.read(abc("[V:I] c4 | d4 |\n[V:II] C,4 | G,4 |")).piece
    assert notes_of(piece) == [(0, 4, 48), (0, 4, 72), (4, 4, 55), (4, 4, 74)]


def test_abc_rhythms_are_played_as_written():
    piece = ritornello.read(abc("C>D (3E/F/G/ A |")).piece
    assert piece.notes["onset"].tolist() == [0, 720, 960, 1120, 1280, 1440]


def test_only_the_first_abc_tune_is_used_and_the_user_is_told():
    theme = ritornello.read(abc("C4 |") + b"\n" + abc("D4 |"))
    assert notes_of(theme.piece) == [(0, 4, 60)]
    assert theme.remarks == ("Only the first of the file's 2 tunes is used.",)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (musicxml(C)[:-30], "damaged or cut short"),
        (b"<html><body>Not found</body></html>", "not a MusicXML score"),
        (musicxml("<note><rest/><duration>24</duration></note>"), "no notes"),
        (zipped({"song.mscx": "<museScore/>"}), "export it as MusicXML"),
        (zipped({"a.xml": musicxml(C)})[:-30], "damaged or cut short"),
        (zipped({"a.xml": bytes(20_000_001)}), "20 MB"),
        (musicxml(C + CLOSE.replace("/>", ' times="99999999"/>')), "1,000 bars"),
        (abc("z4 | z4 |"), "no notes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_score_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        ritornello.read(data)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(b"<beats>4", b"<beats>99999", "metre"), (b"<octave>4", b"<octave>" + b"9" * 20, "damaged")],
)
def test_an_absurd_number_in_a_score_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        ritornello.read(musicxml(xml_note("C")).replace(old, new))


def test_a_note_before_the_start_and_an_impossible_tempo_do_no_harm():
    back = "<backup><duration>30</duration></backup>"
    tempo = '<direction><direction-type/><sound tempo="1e20"/></direction>'
    piece = ritornello.read(musicxml(tempo + xml_note("C") + back + xml_note("E"))).piece
    assert (piece.notes["onset"].min(), piece.tempos) == (0, ())
