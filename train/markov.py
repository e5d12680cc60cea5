"""Count Variation Markov's states and transitions in the training themes and variations."""

from pathlib import Path

import numpy as np
import torch

from core.errors import InputError
from core.learn.song import Song
from core.models.markov import PITCH_BITS, Markov, MarkovSizes, states_of
from core.models.remi import measures_of
from core.models.weights import Weights, save_weights
from core.music.metre import Ints
from train.corpus import PAIRS_NAME, read_corpus
from train.trainer import WEIGHTS_NAME, make_folder

PRUNING_DEPTH = 4
CONTEXTS = 3
"""Of each state's occurrences, a random sample of this many is kept."""


def train_markov(data: Path, out: Path, sources: list[str], seed: int) -> Path:
    songs = [s for s in read_corpus(data, PAIRS_NAME) if s.split == "train" and s.source in sources]
    if not songs:
        raise InputError(f"{data}: it has no training pairs of {' or '.join(sources)}")
    model = count(songs, np.random.default_rng(seed))
    make_folder(out)
    save_weights(Weights(model, {}), out / WEIGHTS_NAME)
    return out / WEIGHTS_NAME


def count(songs: list[Song], rng: np.random.Generator) -> Markov:
    found = [states_of(song.piece, measures_of(song.piece)) for song in songs]
    lengths = [len(states.states) for states in found]
    passage = np.repeat(np.arange(len(songs)), lengths)
    tune = np.unique([song.name.rpartition("_")[0] for song in songs], return_inverse=True)[1]
    names, state = np.unique(np.concatenate([s.states for s in found]), return_inverse=True)

    at = np.flatnonzero(np.diff(passage) == 0)
    alive = ~_copying(state[at], state[at + 1], tune[passage[at]], len(names))
    rising = names[state[at + 1]] >> PITCH_BITS > names[state[at]] >> PITCH_BITS
    at = at[rising & alive[state[at]] & alive[state[at + 1]]]
    edges, seen = np.unique(state[at] * len(names) + state[at + 1], return_counts=True)
    kept, (sources, targets) = np.unique(np.divmod(edges, len(names)), return_inverse=True)
    if not len(edges):
        raise InputError("these songs have too little in common to make a graph; add more")

    shuffled = rng.permutation(np.flatnonzero(np.isin(state, kept)))
    shuffled = shuffled[state[shuffled].argsort(kind="stable")]
    rank = np.arange(len(shuffled)) - state[shuffled].searchsorted(state[shuffled])
    contexts = shuffled[rank < CONTEXTS]
    voices = np.concatenate([np.bincount(states.owners) for states in found])
    rows, ends = np.concatenate([states.rows for states in found]), voices.cumsum()
    tables = {
        "states": names[kept],
        "degrees": np.bincount(sources, minlength=len(kept)),
        "targets": targets,
        "seen": seen.clip(max=255),
        "choices": np.unique(state[contexts], return_counts=True)[1],
        "voices": voices[contexts],
        "rows": np.concatenate([rows[ends[n] - voices[n] : ends[n]] for n in contexts]),
    }
    model = Markov(MarkovSizes(len(kept), len(edges), len(contexts), len(tables["rows"])))
    model.load_state_dict({name: torch.from_numpy(table) for name, table in tables.items()})
    return model


def _copying(sources: Ints, targets: Ints, tunes: Ints, states: int) -> np.ndarray:
    """The states from which several steps on end could only come from one song. As in the authors'
    program they are removed, which limits copying."""
    songs = np.unique(sources * (tunes.max(initial=0) + 1) + tunes) // (tunes.max(initial=0) + 1)
    single = np.bincount(songs, minlength=states) == 1
    following = np.arange(states)
    following[sources[::-1]] = targets[::-1]
    doomed, now = single.copy(), following
    for _ in range(PRUNING_DEPTH - 1):
        doomed, now = doomed & single[now], following[now]
    return doomed
