"""From a design to everything that a study freezes, with all its sound rendered beforehand."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from os import cpu_count
from pathlib import Path
from statistics import median

from core.errors import InputError
from core.music.read import read_theme
from core.render.audio import SAMPLE_RATE, Samples, load_fluidsynth
from webapp.study.design import MAX_TRIALS, PEOPLE, TVAR, Design
from webapp.study.material import LIKE_LENGTH, Material, Source, choose_groups, models_of, written
from webapp.study.reading import ASSETS, revised
from webapp.study.sound import fitted, played, recorded, to_mp3, tones
from webapp.study.study import TONE_ORDERS, Content, Group, Sound, digest_of

Built = tuple[Content, dict[str, bytes]]
"""A study's content, and its MP3 files by their digests."""
PRACTICE_SECONDS = 12
TVAR_GROUPS = 30


def build(
    design: Design,
    base: Path = Path(),
    data: Path | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Built:
    """The design's folders are taken from `base`. `data` holds the data sets."""
    load_fluidsynth()
    remarks = []
    if design.themes == TVAR:
        design = revised(design, groups=design.groups or TVAR_GROUPS)
    if design.themes == TVAR and not data:
        design = _without_data(design)
        remarks.append(
            "Without the data sets, no variation is a person's, and the groups go round the "
            "example themes with new takes. The results hold for those themes only."
        )
    chosen = choose_groups(design, base, data)
    size = design.groups or len(chosen)
    groups, spare = chosen[:size], chosen[size:]
    _check_size(design, size)

    write, writer = partial(written, design, models_of(design, base)), ThreadPoolExecutor(1)
    try:  # the models write later groups while earlier ones are rendered
        ready = writer.map(write, groups, count())
        return render(design, ready, spare, remarks, lambda done: on_progress(done / size))
    finally:
        writer.shutdown(cancel_futures=True)


def _without_data(design: Design) -> Design:
    """The studio model takes the place of people."""
    systems = [system.model_dump() for system in design.systems if system.model != PEOPLE]
    if len(systems) < len(design.systems) and "studio" not in design.names:
        systems.insert(0, {"name": "studio", "model": "studio"})
    try:
        return revised(design, systems=systems)
    except InputError as error:
        raise InputError(f"{error}; people's variations need --data") from error


def _check_size(design: Design, groups: int) -> None:
    trials = (design.groups_each or groups) * len(design.trials_in_group)
    if design.groups_each > groups:
        raise InputError(f"groups_each: it is {design.groups_each}, but there are {groups} groups")
    if trials > MAX_TRIALS:
        raise InputError(
            f"groups_each: a listener would have {trials} trials, of {MAX_TRIALS} at most"
        )
    if design.attention_checks > trials:
        raise InputError(f"attention_checks: there are only {trials} trials to put them in")


def render(
    design: Design,
    materials: Iterable[Material],
    spare: Sequence[Material] = (),
    remarks: Sequence[str] = (),
    on_group: Callable[[int], None] = lambda done: None,
) -> Built:
    with ThreadPoolExecutor(min(cpu_count() or 1, 4)) as pool:
        desk = _Desk(design, pool)
        groups = []
        for material in materials:
            sources = [material.pieces[name] for name in design.names]
            sounds = desk.alike([*sources, *filter(None, [material.theme])], material.name)
            groups.append(
                Group(
                    name=material.name,
                    data_set=material.data_set,
                    style=material.style,
                    theme=sounds[-1] if material.theme else None,
                    pieces=dict(zip(design.names, sounds, strict=False)),
                )
            )
            on_group(len(groups))
        pairs = [[m.theme, *m.pieces.values()][:2] for m in spare if m.theme] or [
            _stock("theme", name) for name in ("running", "minor")
        ]
        examples = [desk.alike(pair, "an example") for pair in pairs[: design.examples]]
        practice = _stock("theme", "broken", "minor")[: 3 if design.practice else 1]
        stock = desk.alike(practice, "the practice", min(design.seconds, PRACTICE_SECONDS))
    orders = TONE_ORDERS if design.headphones else ()
    content = Content(
        design=design,
        groups=tuple(groups),
        volume=stock[0],
        examples=tuple((theme, variation) for theme, variation in examples),
        practice=tuple(stock) if design.practice else (),
        tones=tuple(desk.keep(tones(order, design.loudness), "tones") for order in orders),
        remarks=(*remarks, *desk.remarks, *desk.reading_remarks()),
    )
    return content, desk.mp3s


def _stock(*names: str) -> list[Source]:
    return [Source(read_theme(ASSETS / f"music/{name}.abc").piece, name) for name in names]


class _Desk:
    """Renders sounds, and collects their files and what the researcher should know of them."""

    def __init__(self, design: Design, pool: ThreadPoolExecutor) -> None:
        self.design, self.pool = design, pool
        self.mp3s: dict[str, bytes] = {}
        self.remarks: list[str] = []
        self._files_by_remark: dict[str, set[str]] = defaultdict(set)

    def reading_remarks(self) -> list[str]:
        """Each is said once, however many files it holds for."""
        return [
            min(files) + (f" and {len(files) - 1} more" if len(files) > 1 else "") + f": {remark}"
            for remark, files in self._files_by_remark.items()
        ]

    def alike(self, sources: Sequence[Source], name: str, most: float = 0) -> list[Sound]:
        """All cut to the shortest, unless that is much shorter than the rest."""
        most = most or self.design.seconds
        raw = list(self.pool.map(lambda source: _samples(source, most), sources))
        lengths = [min(len(samples) / SAMPLE_RATE, most) for samples in raw]
        seconds = max(min(lengths), LIKE_LENGTH * median(lengths), 1)
        for source, length in zip(sources, lengths, strict=True):
            for remark in source.remarks:
                self._files_by_remark[remark].add(source.origin)
            if length < seconds - 0.5:
                self.remarks.append(
                    f"{name}: {source.origin} lasts {length:.0f} s of the group's {seconds:.0f}, "
                    "and silence fills the rest."
                )

        def finish(source: Source, samples: Samples) -> Sound:
            sound = fitted(samples, seconds, self.design.loudness, source.origin)
            return self.keep(sound, source.origin)

        return list(self.pool.map(finish, sources, raw))

    def keep(self, samples: Samples, origin: str) -> Sound:
        mp3 = to_mp3(samples)
        self.mp3s[digest_of(mp3)] = mp3
        return Sound(digest=digest_of(mp3), seconds=len(samples) / SAMPLE_RATE, origin=origin)


def _samples(source: Source, seconds: float) -> Samples:
    if isinstance(source.music, Path):
        return recorded(source.music, source.origin, seconds)
    return played(source.music, seconds)
