"""Cards that no model writes: uploads, corrections, a theme played in, and chains."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import Annotated

import numpy as np
from pydantic import Field, ValidationError

from core.errors import InputError
from core.generate.checks import check_minutes, check_range
from core.limits import MAX_NOTES, MAX_QPM, MIN_QPM
from core.music.corrections import in_key, in_metre, only_tracks
from core.music.joining import joined
from core.music.keys import Key
from core.music.metre import QUARTER, Metre
from core.music.notes import make_notes
from core.music.piece import Piece, Section, Tempo
from core.music.quantise import PLAYED_JITTER, quantised
from core.music.read import parse_theme
from core.music.read.draft import Draft, check_size
from core.music.read.midi import settings_in
from core.music.read.tidy import tidied
from core.music.theme import Theme
from webapp.records import Card, Entry, Facts, Heading, Order, Reading, Record, Sheet, Word
from webapp.store import DAMAGED, theme_of

_SUFFIXES = (".mid", ".midi", ".kar", ".rmi", ".smf", ".xml", ".musicxml", ".mxl", ".abc", ".txt")
Seconds = Annotated[float, Field(ge=0, le=3600)]
Byte = Annotated[int, Field(ge=0, le=127)]


class Performance(Record):
    """What was played to a click, timed from the start of a bar's count-in."""

    notes: list[tuple[Seconds, Seconds, Byte, Byte]] = Field(min_length=1, max_length=MAX_NOTES)
    """Onset, length, pitch and velocity."""
    pedals: list[tuple[Seconds, Seconds]] = Field([], max_length=MAX_NOTES)
    tempo: float = Field(ge=MIN_QPM, le=MAX_QPM)
    metre: Word


def uploaded(data: bytes, name: str) -> Entry:
    card, sheet = _entry(parse_theme(data, name))
    with suppress(ValidationError):  # other programs may have left anything there
        card.order = Order.model_validate(settings_in(data))
    return card, sheet


def pieces_to_learn(saved: bytes, known: Iterable[str], most_bytes: int) -> dict[str, list[Entry]]:
    """The styles in a saved workspace that are not yet known, each with hidden cards."""
    try:
        line = saved.removeprefix(BOM_UTF8).lstrip().splitlines()[0]
        styles = Heading.model_validate_json(line).styles
    except ValidationError as error:
        raise InputError(DAMAGED) from error
    names, size = {name.casefold() for name in known}, 0
    missing: dict[str, list[Entry]] = {}
    for name, files in styles.items():
        for data in files if name.casefold() not in names else ():
            card, sheet = _entry(parse_theme(data, f"a piece of {name}"))
            if (size := size + len(sheet)) > most_bytes:
                raise InputError("this file's styles are too large for a workspace here")
            card.removed = True
            missing.setdefault(name, []).append((card, sheet))
    return missing


def played(performance: Performance) -> Entry:
    rate, metre = performance.tempo / 60 * QUARTER, Metre.parse(performance.metre)
    onsets, lengths, pitches, velocities = np.array(performance.notes).T
    notes = make_notes(onsets * rate, (lengths * rate).clip(QUARTER // 8), pitches, velocities)
    pedals = [(round(down * rate), round(up * rate)) for down, up in performance.pedals]
    draft = Draft(notes, [(0, metre)], [Tempo(0, performance.tempo)], pedals=pedals, is_score=True)
    theme = tidied(draft, "Played in")
    piece = quantised(theme.piece, PLAYED_JITTER)
    silent = int(piece.grid.bar_at(piece.notes["onset"][:1])[0])
    return _entry(replace(theme, piece=piece.excerpt(silent, len(piece.metres))))


def corrected(upload: Entry, reading: Reading) -> Entry:
    theme = theme_of(upload)
    piece = theme.piece if reading.tracks is None else only_tracks(theme, reading.tracks)
    if reading.metre or reading.pickup is not None:
        metre = Metre.parse(reading.metre) if reading.metre else piece.metres[piece.first_bar]
        own = piece.pickup_quarters % (metre.ticks / QUARTER)
        piece = in_metre(piece, metre, own if reading.pickup is None else reading.pickup)
    if reading.key:
        piece = in_key(piece, Key.parse(reading.key))
    if reading.tempo is not None:
        check_range("the tempo", reading.tempo, MIN_QPM, MAX_QPM)
    card, sheet = _entry(replace(theme, piece=piece.at_tempo(reading.tempo)))
    told = {"title": upload[0].title, "source": upload[0].id, "reading": reading}
    return card.model_copy(update=told), sheet


def chained(entries: Sequence[Entry]) -> Entry:
    cards, pieces = [card for card, _ in entries], [theme_of(entry).piece for entry in entries]
    check_size(sum(len(p.notes) for p in pieces), sum(len(p.metres) for p in pieces))
    piece = joined(pieces, [card.name for card in cards])
    check_minutes(piece.seconds / 60)
    facts, found = Facts.of(piece), [card.facts.borrowed or (0, 0) for card in cards]
    starts = [section.bar - piece.first_bar for section in piece.sections]
    shifted = [(start + first, bars) for start, (first, bars) in zip(starts, found, strict=True)]
    facts.borrowed = max(shifted, key=lambda stretch: stretch[1])
    what = "Chain of " + ", ".join(str(card.number or card.title) for card in cards)
    card = Card(kind="take", title=cards[0].title, what=what, facts=facts, style=cards[0].style)
    return card, Sheet.dump(_with_changes_of_key(piece, pieces))


def _with_changes_of_key(chain: Piece, links: Sequence[Piece]) -> Piece:
    """Of a link's own sections, those stay at which its key changes."""
    sections = []
    for head, link in zip(chain.sections, links, strict=True):
        sections.append(head._replace(key=link.key_at(link.first_bar)))
        for bar, name, _ in link.sections:
            if bar > link.first_bar and (key := link.key_at(bar)) != sections[-1].key:
                sections.append(Section(head.bar + bar - link.first_bar, name, key))
    return replace(chain, sections=tuple(sections))


def _entry(theme: Theme) -> Entry:
    suffix = PurePath(theme.name).suffix
    title = theme.name.removesuffix(suffix) if suffix.lower() in _SUFFIXES else theme.name
    card = Card(
        kind="theme",
        title=title[:200] or "Theme",
        facts=Facts.of(theme.piece),
        tracks=[name[:80] for name in theme.tracks],
        remarks=[remark[:500] for remark in theme.remarks[:20]],
    )
    return card, Sheet.dump(theme.piece)
