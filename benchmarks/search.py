"""Time the extraction of POP909-TVar as the corpus grows, and check its search against a full one.

.venv/bin/python benchmarks/search.py DATA
"""

import resource
import sys
import time
from pathlib import Path

from rich.console import Console

from core.measure.fingerprint import points_of
from core.measure.search import Corpus, prepared
from train.datasets import pop909
from train.datasets.files import DataFolder
from train.prepare import read_songs
from train.tvar.extraction import pop909_tvar
from train.tvar.families import QUERY_NOTES, Passage, statements

EVERY = 12
"""One theme in this many is also looked for in every song."""

if __name__ == "__main__":
    folder, console, began = DataFolder(Path(sys.argv[1])), Console(quiet=True), time.perf_counter()
    songs = [song for song in read_songs(list(pop909.songs(folder)), console) if song]
    phrases = [pop909.read_phrases(files.labels) for files in pop909.files(folder)]
    print(f"Reading {len(songs)} songs: {time.perf_counter() - began:.1f} s")
    for count in (len(songs) // 4, len(songs) // 2, len(songs)):
        began = time.perf_counter()
        found, bounds = pop909_tvar(songs[:count], phrases[:count], console)
        seconds, peak = (
            time.perf_counter() - began,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        others = sum(v.song is not f.theme.song for f in found for v in f.variations)
        print(f"{count} songs: {seconds:.1f} s, {peak / 1e6:.2f} GB; {others} from other songs")

    corpus, hits, proposed = Corpus(prepared(points_of(s.piece.notes)) for s in songs), 0, 0
    themes = [p[0] for pair in zip(songs, phrases, strict=True) for p in statements(*pair).values()]
    for theme in themes[::EVERY]:
        query = theme.points[:QUERY_NOTES]
        homes = set()
        for number, beat, _ in corpus.search(query, range(len(songs)), bounds.lower):
            passage = Passage(songs[number], max(beat - int(query[0, 0]), 0) * 480, theme.metres)
            if (
                passage.song is not theme.song
                and not passage.is_empty
                and passage.likeness(theme) >= bounds.lower
            ):
                homes.add(number)
        hits, proposed = hits + len(homes), proposed + len(homes & set(corpus.propose(query)))
    print(f"{len(themes[::EVERY])} themes recur in {hits} other songs; {proposed} were proposed")
