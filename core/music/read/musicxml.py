"""MusicXML and MXL. music21 reads the measures, and they are laid out here as they are played."""

import io
import re
import warnings
import zlib
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from core.errors import InputError
from core.limits import MAX_UNZIPPED_BYTES
from core.music.metre import COMMON_TIME, QUARTER, Metre
from core.music.notes import make_notes
from core.music.piece import Tempo, counted
from core.music.read.draft import Draft, bar_measures, check_size
from core.music.read.repeats import Signs, playing_order

DYNAMICS = {"ppp": 28, "pp": 38, "p": 50, "mp": 64, "mf": 78, "f": 92, "ff": 106, "fff": 118}
# Nothing in these is heard, and music21 would spend time on them or take them for notes.
_UNHEARD = ("harmony", "figured-bass", "print", "lyric", "notations", "beam", "stem", "barline")
_ABSURD = 2**31


@dataclass
class _Measure:
    """One measure of every part. Times are ticks from its start."""

    length: int = 0
    metre: Metre | None = None
    tempos: dict[int, float] = field(default_factory=dict)
    notes: list[tuple[int, int, int, int, bool, str, int]] = field(default_factory=list)
    """Onset, length, pitch, velocity, whether it is tied from before, its instrument and staff."""
    drum_notes: int = 0
    grace_notes: int = 0


def unzip_score(data: bytes) -> bytes:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNZIPPED_BYTES:
                limit = MAX_UNZIPPED_BYTES // 10**6
                raise InputError(f"the file is too large: the limit is {limit} MB, unzipped")
            for name in archive.namelist():
                inner = name.startswith(("META-INF/", "__MACOSX/"))
                if name.lower().endswith((".xml", ".musicxml")) and not inner:
                    with archive.open(name) as score:
                        return score.read(MAX_UNZIPPED_BYTES)
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError("the MXL file is damaged or cut short; export it again") from error
    raise InputError("this archive holds no MusicXML score; export it as MusicXML or MIDI")


def read_musicxml(data: bytes) -> Draft:
    check_size(data.count(b"<pitch>"))
    root = _parse(data)
    parts = root.findall("part")
    check_size(len(root.findall(".//pitch")), max((len(part) for part in parts), default=0))
    if root.find("part/measure/note") is None:
        raise InputError("the score has no notes")
    for time in root.iterfind(".//time[beats]"):  # music21 spends minutes on 9999/4
        counts, units = (
            "+".join(e.text or "" for e in time.iter(tag)) for tag in ("beats", "beat-type")
        )
        if unit := max(map(int, re.findall(r"\d{1,9}", units)), default=0):
            Metre(sum(map(int, re.findall(r"\d{1,9}", counts))), unit)
    order = playing_order(Signs.of_part(parts[0]))
    fifths = root.findtext("part/measure/attributes/key/fifths", "").strip()
    written, staves = _read_measures(root)
    order = [index for index in order if index < len(written)] or [0]
    played = [written[index] for index in order]
    check_size(sum(len(measure.notes) for measure in played))

    metres = [COMMON_TIME]
    for measure in written:
        metres.append(measure.metre or metres[-1])
    spans = [(written[i].length or metres[i + 1].ticks, metres[i + 1]) for i in order]
    now, bars = bar_measures(spans)
    rows: list[list[int]] = []
    tempos, latest = [], dict[tuple[str, int], list[int]]()
    for measure, (length, _) in zip(played, spans, strict=True):
        tempos += [Tempo(now + tick, qpm) for tick, qpm in measure.tempos.items()]
        for onset, ticks, pitch, velocity, tied, instrument, staff in sorted(measure.notes):
            held = latest.get((instrument, pitch))
            if tied and held and abs(held[0] + held[1] - now - onset) < QUARTER // 16:
                held[1] += ticks
            else:
                rows.append([now + onset, ticks, pitch, velocity, staff])
                latest[instrument, pitch] = rows[-1]
        now += length

    if max(abs(number) for row in [[now], *rows] for number in row) > _ABSURD:
        raise InputError("the MusicXML score is damaged: it has an impossible pitch or length")
    remarks = []
    if order != list(range(len(written))):
        remarks.append("Repeats are played out.")
    if graces := sum(measure.grace_notes for measure in played):
        remarks.append(f"Left out {counted(graces, 'grace note')}.")
    sounds_as_written = root.find("part[1]/measure/attributes/transpose") is None
    return Draft(
        make_notes(*zip(*rows, strict=True)),
        bars,
        tempos,
        sharps=int(fifths) if fifths.removeprefix("-").isdecimal() and sounds_as_written else None,
        tracks=staves,
        drum_notes=sum(measure.drum_notes for measure in played),
        is_score=True,
        remarks=remarks,
    )


def _parse(data: bytes) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(data.lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"the XML is damaged or cut short ({error})") from error
    if root.tag == "score-timewise":
        raise InputError("this MusicXML is timewise; export it in the usual partwise form")
    if root.tag != "score-partwise":
        raise InputError("this is not a MIDI file, and its XML is not a MusicXML score")
    return root


def _is_unheard(element: ElementTree.Element) -> bool:
    """Of a cue chord, only the first note takes time."""
    return element.tag in _UNHEARD or {"cue", "chord"} <= {child.tag for child in element}


def _read_measures(root: ElementTree.Element) -> tuple[list[_Measure], list[str]]:
    """The measures, and the name of each staff."""
    from music21.musicxml.xmlToM21 import MusicXMLImporter

    for parent in [*root.iter("measure"), *root.iter("note")]:
        parent[:] = [child for child in parent if not _is_unheard(child)]
    for direction in root.iterfind(".//direction/sound[@tempo]/.."):
        for mark in direction.iter("metronome"):  # it may be words, such as "c. 72"
            mark.tag = "words"
            mark.clear()
    for note in root.iterfind(".//note[cue]"):
        note[:] = [ElementTree.Element("rest"), *(c for c in note if c.tag not in ("pitch", "cue"))]
    measures: list[_Measure] = []
    try:
        with warnings.catch_warnings(action="ignore"):
            importer = MusicXMLImporter()
            score = importer.xmlRootToScore(root, importer.stream) or importer.stream
            score.toSoundingPitch(inPlace=True)
            for staff, part in enumerate(score.parts, 1):
                _add_part(part, staff, measures)
    except InputError:
        raise
    except Exception as error:  # music21 raises every kind on a malformed score
        raise InputError("the MusicXML score is damaged: its measures cannot be read") from error
    if not measures:
        raise InputError("the score has no notes")
    return measures, [part.partName or "" for part in score.parts]


def _add_part(part: Any, staff: int, measures: list[_Measure]) -> None:
    instrument, velocity = str(part.id).split("-Staff")[0], DYNAMICS["mf"]
    for index, source in enumerate(part.getElementsByClass("Measure")):
        if index == len(measures):
            measures.append(_Measure())
        measure = measures[index]
        measure.length = max(measure.length, round(source.highestTime * QUARTER))
        for element in source.flatten():
            kinds, tick = element.classSet, round(element.offset * QUARTER)
            if "TimeSignature" in kinds and measure.metre is None:
                measure.metre = Metre(element.numerator, element.denominator)
            elif "MetronomeMark" in kinds and (element.numberSounding or element.number):
                measure.tempos[tick] = float(element.getQuarterBPM())
            elif "Dynamic" in kinds:
                velocity = DYNAMICS.get(element.value, velocity)
            elif "NotRest" in kinds:
                for head in element.notes if "ChordBase" in kinds else [element]:
                    if "Unpitched" in head.classSet:
                        measure.drum_notes += 1
                    elif element.duration.isGrace:
                        measure.grace_notes += 1
                    else:
                        tied = head.tie is not None and head.tie.type in ("stop", "continue")
                        length = round(element.quarterLength * QUARTER)
                        note = tick, length, round(head.pitch.ps), velocity
                        measure.notes.append((*note, tied, instrument, staff))
