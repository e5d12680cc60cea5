"""The variation paper's four systems."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import ritornello
from core.generate.scenic import Graph
from core.learn.song import Song
from core.measure.variation import copied_bars, shared_notes
from core.models import remi
from core.models.attention import Cache, Context, Relation, RelativeAttention, sinusoids
from core.models.markov import PITCH_BITS, Markov, MarkovSizes, states_of
from core.models.shipped import VARIATION_MODELS, WEIGHTS
from core.models.variation import VariationConfig, VariationTransformer, same_measure
from core.models.weights import Weights, save_weights
from core.models.words import LENGTHS
from core.music.metre import COMMON_TIME
from core.music.notes import PLAYED, make_notes, without_doubles
from core.music.piece import Piece
from ritornello import InputError
from tests.checks import assert_rereads
from tests.files import MELODY, THEME, abc, in_bars, shifted, theme_midi
from train.batches.variation import augmentations, pairs_of
from train.corpus import PAIRS_NAME, write_corpus
from train.markov import count
from train.presets import PRESETS, VARIATION_SYSTEMS
from train.trainer import Run, train

TINY = VariationConfig(16, layers=2, heads=2, hidden=16, section=64)
PIECE = ritornello.read(theme_midi()).piece
TOKENS = [remi.encode(PIECE.notes, measure) for measure in remi.measures_of(PIECE)]


def tiny(name):
    torch.manual_seed(0)
    return VariationTransformer(replace(TINY, **VARIATION_SYSTEMS[name])).eval()


notes = st.tuples(
    st.integers(0, 191),
    st.sampled_from(LENGTHS[1:].tolist()),
    st.integers(21, 108),
    st.integers(0, 15),
)


@given(st.lists(notes, min_size=1, max_size=150))
def test_tokens_give_back_the_notes(rows):
    steps, lengths, pitches, levels = np.array(rows).T
    piece = Piece(
        without_doubles(make_notes(steps * 20, lengths * 20, pitches, 8 * levels + 7)),
        (COMMON_TIME,) * 2,
    )
    found = [remi.decode(remi.encode(piece.notes, m), m) for m in remi.measures_of(piece)]
    assert np.array_equal(np.concatenate(found), piece.notes)


def test_miditok_reads_our_tokens_as_we_do():
    from miditok import REMI, TokenizerConfig, TokSequence

    names = ["", "", "Bar_None", *(f"Position_{step}" for step in range(96)), *remi.TEMPOS]
    names += [f"Pitch_{pitch}" for pitch in range(21, 109)]
    names += [f"Velocity_{velocity}" for velocity in remi.VELOCITIES]
    names += [f"Duration_{steps // 24}.{steps % 24}.24" for steps in LENGTHS[1:]]
    theirs = REMI(TokenizerConfig(beat_res={(0, 9): 24}, num_velocities=16))
    tokens = [names[token] for token in np.concatenate(TOKENS)]
    assert set(names[2:]) - set(remi.TEMPOS) <= set(theirs.vocab)
    score = theirs.decode([TokSequence(tokens)]).resample(480)
    found = sorted((n.time, n.duration, n.pitch, n.velocity) for n in score.tracks[0].notes)
    assert found == sorted((*note[:3], 87) for note in PIECE.notes[PLAYED].tolist())


def test_each_measure_of_the_variation_marks_its_measure_of_the_theme():
    tempo, bar, note, sep = remi.TEMPO, remi.BAR, remi.PITCH, remi.SEP
    tokens = torch.tensor([[tempo, bar, note, bar, sep, tempo, bar, bar, note, bar]])
    marked = [row.nonzero()[:, 0].tolist() for row in same_measure(tokens, 10)[0]]
    assert marked == [[], [], [], [], [], [], [1, 2], [3], [3], []]


def test_attention_is_equation_1():
    torch.manual_seed(0)
    layer, x = RelativeAttention(8, 2, 0), torch.randn(1, 5, 8)
    (u, v), emphasis = torch.randn(2, 2, 1, 4), 1 + torch.randn(2, 1, 1) * (torch.rand(5, 5) < 0.5)
    q, k, values = layer.qkv(x)[0].view(5, 3, 2, 4).permute(1, 2, 0, 3)
    r = layer.distance(sinusoids(torch.arange(5), 8)).view(5, 2, 4)
    logits = torch.full((2, 5, 5), -torch.inf)
    for h, i, j in np.ndindex(2, 5, 5):
        if j <= i:
            relative = (q[h, i] + v[h, 0]) @ r[i - j, h]
            logits[h, i, j] = emphasis[h, i, j] * ((q[h, i] + u[h, 0]) @ k[h, j] + relative) / 2
    expected = layer.out((logits.softmax(-1) @ values).transpose(0, 1).flatten(1))
    context = Context(relation=Relation(torch.stack([u, v]), emphasis[None]))
    torch.testing.assert_close(layer(x, context)[0], expected)


@pytest.mark.parametrize("name", VARIATION_SYSTEMS)
@torch.no_grad()
def test_cached_steps_equal_the_full_matrix(name):
    model, row = tiny(name), remi.row(TOKENS[:2], TOKENS[2:5], (96, 96))
    tokens, cache = torch.from_numpy(np.stack([row, np.roll(row, 3)])), Cache(torch.zeros(2))
    steps = [model(tokens[:, :stop], cache) for stop in (9, 30, *range(31, len(row) + 1))]
    torch.testing.assert_close(torch.cat(steps, 1), model(tokens), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("name", "millions"), [("vatr", 27.5), ("mutr", 27.5), ("fatr", 17.1)])
def test_the_paper_presets_have_the_published_sizes_and_schedule(name, millions):
    recipe = PRESETS[f"{name}-paper"]
    with torch.device("meta"):
        model = recipe.network(recipe.sizes)
    assert sum(p.numel() for p in model.parameters()) / 1e6 == pytest.approx(millions, abs=0.1)
    assert [recipe.learning_rate * recipe.pace(share) for share in (0.49, 0.5)] == [1e-4, 5e-5]
    assert recipe.length([Song("pop909", "a", PIECE)] * 17) == 10 * 27


def test_augmentation_moves_only_pitch_and_tempo():
    assert [len(augmentations(source)) for source in ("pop909", "vgmidi")] == [27, 81]
    (pair,) = pairs_of([Song("pop909", "a", PIECE)] * 2)
    plain, moved = (pair.row(0, 50, *how) for how in ((0, (1, 1)), (-4, (0.8, 1))))
    assert (plain == remi.BAR).sum() == 2 * 2 + 1
    assert np.array_equal((moved - plain)[1:], -4 * remi.is_pitch(plain)[1:])
    assert remi.TEMPOS[[plain[0] - remi.TEMPO, moved[0] - remi.TEMPO]].tolist() == [96, 80]


@pytest.mark.parametrize("preset", ["vatr-small", "fatr-paper"])
def test_a_transformer_learns_from_pairs(tmp_path, preset):
    splits = "train", "validation"
    songs = [Song("pop909", s, PIECE.transposed(n), split=s) for s in splits for n in (0, 2)]
    write_corpus(songs, tmp_path / PAIRS_NAME)
    sizes = replace(TINY, **VARIATION_SYSTEMS[preset[:4]])
    recipe = replace(
        PRESETS[preset],
        sizes=sizes,
        batch_words=256,
        learning_rate=0.01,
        warmup_steps=1,
        validation_batches=1,
    )
    progress = train(recipe, Run(tmp_path, tmp_path / "run", torch.device("cpu"), steps=30))
    assert sum(progress.held_out_loss.values()) < 0.6 * np.log(remi.SIZE)


def test_a_state_is_a_place_and_the_folded_pitches_that_sound():
    piece = ritornello.read(
        theme_midi(notes=[(0, 2, 36), (0, 1, 64), (1, 1, 79), (2, 2, 60)])
    ).piece
    states = states_of(piece, remi.measures_of(piece)).states.tolist()
    sets = [[bit - 12 for bit in range(PITCH_BITS) if state >> bit & 1] for state in states]
    assert [state >> PITCH_BITS for state in states] == [0, 12, 24]
    assert sets == [[-12, 4], [-12, 7], [0]]


def test_states_that_only_one_song_continues_are_pruned():
    def states(*names):
        return count(
            [Song("pop909", name, PIECE) for name in names], np.random.default_rng(0)
        ).config

    shared = len(set(states_of(PIECE, remi.measures_of(PIECE)).states.tolist()))
    assert states("a_A", "b_A").states == shared
    assert states("a_A", "a_B").states <= 4 < shared


def test_a_shorter_route_is_accepted_half_the_time():
    """0 reaches 2 directly by a rare edge, and then through 1 by two common ones."""
    model = Markov(MarkovSizes(states=3, edges=3, contexts=0, rows=0))
    model.states[:] = torch.tensor([0, 1, 2]) << PITCH_BITS
    model.degrees[:], model.targets[:] = torch.tensor([2, 1, 0]), torch.tensor([1, 2, 2])
    model.seen[:] = torch.tensor([9, 1, 9])
    graph, rng = Graph(model), np.random.default_rng(0)
    paths = Counter(tuple(graph.scenic_path(0, 2, rng)) for _ in range(400))
    assert paths.keys() == {(), (1,)}
    assert 170 < paths[()] < 230
    assert graph.scenic_path(1, 0, rng) is None


def test_markov_keeps_the_register_and_leaves_some_bars_alone():
    theme = ritornello.read(theme_midi(notes=[*THEME, (0, 1, 31), (31, 1, 96)]))
    takes = ritornello.vary(theme, model="vama", takes=8, seed=0)
    assert {(t.piece.notes["pitch"].min(), t.piece.notes["pitch"].max()) for t in takes} == {
        (31, 96)
    }
    assert 0.2 < np.mean([copied_bars(theme.piece, take.piece) for take in takes]) < 0.8


THEMES = {
    "plain": theme_midi(),
    "a melody": theme_midi(notes=MELODY[:12]),
    "one bar": abc("C E G c |"),
    "whole notes": abc("[CEG]4 | [FAc]4 |"),
    "late stabs": theme_midi(
        notes=[(4 * b + 3.75, 0.25, 60 + 3 * v) for b in range(3) for v in range(5)]
    ),
    "a pickup": abc("G | c2 e | g2 e | c3 |", time="3/4"),
    "long bars": theme_midi(notes=in_bars(6, 6), time=(12, 8)),
    "silent bars": theme_midi(notes=shifted(MELODY[:4], 8) + shifted(MELODY[:4], 20)),
    "dense": theme_midi(
        notes=[(n / 4, 0.25, 40 + 7 * v + n % 5) for n in range(16) for v in range(6)]
    ),
}


def assert_varies(theme, take):
    assert (take.piece.metres, take.piece.tempos) == (theme.piece.metres, theme.piece.tempos)
    assert shared_notes(theme.piece, take.piece) < 0.85
    read = take.piece
    assert (read.bars, read.pickup_quarters) == (theme.piece.bars, theme.piece.pickup_quarters)
    assert_rereads(take)


@pytest.mark.parametrize("kind", THEMES)
@pytest.mark.parametrize("model", ["vatr", "fatr", "vama"])
def test_any_theme_gets_as_many_bars_back(model, kind):
    theme = ritornello.read(THEMES[kind])
    for take in ritornello.vary(theme, model=model, takes=2, seed=1):
        assert_varies(theme, take)


@pytest.fixture(scope="module")
def untrained_vatr(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "vatr.safetensors"
    save_weights(Weights(tiny("vatr"), {}), path)
    return str(path)


@settings(max_examples=5)
@given(seed=st.integers(0, 999))
def test_the_grammar_holds_for_a_model_that_knows_nothing(untrained_vatr, seed):
    theme = ritornello.read(THEMES["a pickup"])
    assert_varies(theme, *ritornello.vary(theme, model=untrained_vatr, takes=1, seed=seed))


@pytest.mark.parametrize("model", VARIATION_MODELS)
def test_a_seed_repeats_its_takes_and_what_cannot_be_honoured_is_refused(model):
    theme = ritornello.read(THEMES["a melody"])
    first, again = (ritornello.vary(theme, model=model, takes=2, seed=3) for _ in range(2))
    assert [t.midi() for t in first] == [t.midi() for t in again]
    assert not np.array_equal(first[0].piece.notes, first[1].piece.notes)
    with pytest.raises(InputError, match="cannot be given a style"):
        ritornello.vary(theme, model=model, style="sad")
    with pytest.raises(InputError, match="can only vary"):
        ritornello.compose("sad", model=model)


def test_a_take_does_not_claim_a_closeness_that_its_model_ignores():
    ours, theirs = (ritornello.vary(theme_midi(), model=m, takes=1)[0] for m in ("studio", "vama"))
    assert ("closeness" in ours.settings, "closeness" in theirs.settings) == (True, False)


def test_the_four_weights_files_fit_in_six_megabytes():
    assert sum((WEIGHTS / f"{name}.safetensors").stat().st_size for name in VARIATION_MODELS) <= 6e6
