"""One answer to a request, and the files that it becomes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import count
from os import PathLike, cpu_count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.errors import InputError
from core.generate.checks import check_choice
from core.generate.request import Request
from core.measure.originality import figures_of, shipped_index
from core.music.piece import Piece, counted
from core.music.quantise import quantised
from core.music.write import take_midi
from core.notice import NOTICE
from core.render.audio import AUDIO_FORMATS, encode_audio
from core.render.roll import draw_roll

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI

MAX_STEM_BYTES = 200


@dataclass(frozen=True, eq=False)
class Take:
    piece: Piece
    request: Request
    number: int
    """Its place among the request's takes, from 1."""
    seed: int
    closeness: float | None = None
    """The share of notes that what was written has in common with its theme, if it has one."""
    layers: tuple[Piece, ...] = ()
    """For a game's layer: all of its set, whose audio shares one gain."""
    settings: Mapping[str, Any] | None = None
    """The options that would write it again."""

    def __repr__(self) -> str:
        return f"<Take {self.number}, seed {self.seed}: {self.piece.describe()}>"

    @cached_property
    def borrowed_bars(self) -> range:
        """Its longest stretch in common with the training music, in any key, as bar numbers.

        What it has from the user's own theme does not count.
        """
        piece, source = quantised(self.piece), self.request.source
        own = figures_of(quantised(source).notes) if source else None
        found = shipped_index().longest_stretch(piece.notes, piece.grid, own)
        first = max(found.start - piece.first_bar, 0)
        return range(first + 1, max(found.stop - piece.first_bar, first) + 1)

    def describe(self) -> str:
        bars = self.borrowed_bars
        found = f"{counted(len(bars), 'bar')} from bar {bars.start}" if bars else "no bar"
        return f"{self.piece.describe()}, seed {self.seed}; {found} in common with training music"

    @property
    def stem(self) -> str:
        """The start of its files' names, safe on any system."""
        return safe_stem(self.request.stem)

    def midi(self) -> bytes:
        return take_midi(self.piece, self.settings)

    def to_pretty_midi(self) -> "PrettyMIDI":
        from pretty_midi import PrettyMIDI

        return PrettyMIDI(BytesIO(self.midi()))

    def audio(self, format: str = "wav") -> bytes:
        check_choice("audio format", format, tuple(AUDIO_FORMATS))
        return encode_audio(self.piece, format, self.layers)

    def roll(self) -> str:
        """A piano roll as SVG. A variation has its theme drawn behind it."""
        return draw_roll(self.piece, self.request.shown_behind).replace(
            "</svg>", f"<!--{NOTICE}--></svg>"
        )

    def score(self) -> bytes:
        """MusicXML on two staves."""
        from core.score.musicxml import to_musicxml

        return to_musicxml(self.piece, self.request.stem)

    def save(
        self, folder: str | PathLike[str], audio: str | None = None, score: bool = False
    ) -> Path:
        """Write `<stem>-<n>.mid`, with audio and a score beside it. Nothing is overwritten."""
        return save_takes([self], Path(folder), audio, score)[0]


def safe_stem(name: str) -> str:
    stem = re.sub(r'[\0-\x1f<>:"/\\|?*]', "_", name).lstrip(".")
    return stem.encode(errors="replace")[:MAX_STEM_BYTES].decode(errors="ignore") or "theme"


def _render_takes(takes: Sequence[Take], format: str) -> Iterable[bytes]:
    """Each take's audio, in order. FluidSynth and the encoders run outside Python's lock."""
    with ThreadPoolExecutor(min(cpu_count() or 1, 4)) as pool:
        yield from pool.map(lambda take: take.audio(format), takes)


def save_takes(
    takes: Sequence[Take],
    folder: Path,
    audio: str | None,
    score: bool,
    on_progress: Callable[[float], None] = lambda share: None,
) -> list[Path]:
    """The MIDI files are written first, so that no trouble with sound can lose the notes."""
    if audio:
        check_choice("audio format", audio, tuple(AUDIO_FORMATS))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        first = _first_free(folder, {take.stem for take in takes})  # so that layers' numbers match
        numbers = {take.stem: count(first) for take in takes}
        paths = [_write_numbered(folder, take, numbers[take.stem]) for take in takes]
        for take, path in zip(takes, paths, strict=True) if score else ():
            path.with_suffix(".musicxml").write_bytes(take.score())
        if audio:
            for index, sound in enumerate(_render_takes(takes, audio)):
                paths[index].with_suffix(f".{audio}").write_bytes(sound)
                on_progress((index + 1) / len(takes))
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from error
    return paths


def _first_free(folder: Path, stems: set[str]) -> int:
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, stems))})-(\d{{1,9}})\.\w+", re.I)
    used = [int(match[1]) for path in folder.iterdir() if (match := pattern.fullmatch(path.name))]
    return max(used, default=0) + 1


def _write_numbered(folder: Path, take: Take, numbers: Iterator[int]) -> Path:
    midi = take.midi()
    while True:
        path = folder / f"{take.stem}-{next(numbers)}.mid"
        try:
            with path.open("xb") as file:
                file.write(midi)
        except FileExistsError:  # another command took this number just now
            continue
        return path
