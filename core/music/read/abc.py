"""ABC, through the copy of abc2midi that comes with symusic."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from core.errors import InputError
from core.music.metre import COMMON_TIME
from core.music.notes import edited
from core.music.piece import Tempo
from core.music.read.draft import TOO_MANY_BARS, Draft, bar_measures, check_size
from core.music.read.midi import draft_of, open_score

TIMEOUT_SECONDS = 5
# Left alone, abc2midi softens dotted rhythms, spreads chords and adds accents.
_AS_WRITTEN = ("%%MIDI ratio 3 1", "%%MIDI chordattack 0", "%%MIDI beat 80 80 80 1")
# Only fields that bear on the notes go through. Directives can make abc2midi open other files,
# and a rhythm such as R:hornpipe would make it swing what is written straight.
_FIELDS = "KLMPQUV"
_FIELD = re.compile(r"([A-Za-z+]):(?!\||:)")
_SAFE_DIRECTIVE = re.compile(r"%%(propagate-accidentals \w+|MIDI (channel|transpose) -?\d+)\s*")
_INLINE_FIELD = r"(?P<field>\[[KLMPQV]:[^\[\]]*\])"
_UNHEARD = re.compile(
    _INLINE_FIELD
    + r"""| "[^"]*" | \[[A-Za-z]:[^\[\]]*\] | \{[^{}]*\}  # chord symbols, other fields, grace notes
          | !(?!p+!|f+!|m[pf]!)[^!\s|]*! | [~.H-Wh-w]      # ornaments, but not dynamics
    """,
    re.X,
)
_BARLINE = re.compile(_INLINE_FIELD + r"|(?P<barline>:*\[?\|[|\]:]*|::+)|(?P<rest>[zx])|-")
_MARKER = 3
"""A controller that means nothing in General MIDI."""


def read_abc(text: str) -> Draft:
    lines = [line.strip() for line in text.splitlines()]
    tunes = [t for t in re.split(r"(?m)^X:.*$", "\n".join(lines)) if re.search(r"(?m)^K:", t)]
    if not tunes:
        raise InputError("the ABC cannot be read: it has no K: line")
    # A blank line ends a tune, but people also leave them inside one. Prose has no barlines.
    parts = [p for p in tunes[0].split("\n\n") if "|" in p or re.search(rf"(?m)^[{_FIELDS}]:", p)]
    lines = [clean for line in "\n".join(parts).splitlines() if (clean := _cleaned(line))]
    music = "".join(filter(_is_music, lines))
    check_size(sum(map(music.count, "ABCDEFGabcdefg")))
    data, complaint = _convert(lines)
    draft = draft_of(*open_score(data))
    if not len(draft.notes):
        return draft

    # abc2midi starts every note a tick late.
    notes = edited(draft.notes, onset=draft.notes["onset"] - 1, length=draft.notes["length"] + 1)
    edges = np.unique([0, *_barlines(lines), (notes["onset"] + notes["length"]).max()])
    changes = [(0, COMMON_TIME), *draft.metres]
    stated = np.searchsorted([tick for tick, _ in changes], edges[:-1] + 10) - 1
    measures = [(int(size), changes[i][1]) for size, i in zip(np.diff(edges), stated, strict=True)]
    padding, bars = bar_measures(measures) if len(measures) > 1 else (0, changes)

    remarks = [f"Only the first of the file's {len(tunes)} tunes is used."] if tunes[1:] else []
    remarks += [f"Some of the ABC could not be read: {complaint}."] if complaint else []
    if re.search(r'[!"]\W?(D\. ?[CS]\b|dacapo)', tunes[0]):
        remarks.append("D.C. and D.S. are not followed.")
    tempos = [Tempo(tick + padding, qpm) for tick, qpm in draft.tempos]
    return replace(
        draft,
        notes=edited(notes, onset=notes["onset"].clip(0) + padding),
        metres=bars,
        tempos=tempos if any(re.search(r"(^|\[)Q:", line) for line in lines) else [],
        is_score=True,
        remarks=remarks,
    )


def _is_music(line: str) -> bool:
    return not (line.startswith("%") or _FIELD.match(line))


def _cleaned(line: str) -> str:
    """The line without comments, chord symbols and ornaments."""
    if _SAFE_DIRECTIVE.fullmatch(line):
        return line
    line = line.partition("%")[0].encode("ascii", "ignore").decode()
    if field := _FIELD.match(line):
        return line if field[1] in _FIELDS else ""
    return _UNHEARD.sub(lambda token: token["field"] or "", line).strip()


def _barlines(lines: list[str]) -> list[int]:
    """abc2midi keeps no barlines, so convert again with a controller at each.

    It times a controller by the last note's end, so rests become notes and ties are dropped.
    """

    def marked(token: re.Match[str]) -> str:
        if token["barline"]:
            return f"[I:MIDI control {_MARKER} 1]{token[0]}"
        return "C" if token["rest"] else token["field"] or ""

    data, _ = _convert([_BARLINE.sub(marked, line) if _is_music(line) else line for line in lines])
    score, to_ticks = open_score(data)
    times = {c.time for track in score.tracks for c in track.controls if c.number == _MARKER}
    check_size(0, len(times) // 2)
    return [round(tick / 10) * 10 for tick in to_ticks(list(times))]


def _convert(lines: list[str]) -> tuple[bytes, str | None]:
    """The MIDI file, and the first thing that abc2midi could not read."""
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "tune.abc"), Path(folder, "tune.mid")
        source.write_text("\n".join(["X:1", *_AS_WRITTEN, *lines, ""]), encoding="ascii")
        command = [
            os.environ["SYMUSIC_ABC2MIDI"],
            source.name,
            "-o",
            target.name,
            "-NCOM",
            "-quiet",
        ]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise InputError(TOO_MANY_BARS) from error
        errors = re.findall(r"Error in line-char \S+ : (.*)", done.stdout.decode(errors="replace"))
        if done.returncode or not target.exists():
            raise InputError(
                f"the ABC cannot be read: {errors[0] if errors else 'it holds no tune'}"
            )
        return target.read_bytes(), errors[0] if errors else None
