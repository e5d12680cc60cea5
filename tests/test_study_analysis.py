"""The statistics, against independent calculations, a published value and known effects."""

from collections import Counter
from itertools import pairwise
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import integrate, stats
from scipy.special import log_ndtr

from tests.study_support import made
from webapp.study.allocation import balanced_order, choose_slots, plan_steps
from webapp.study.analysis.agreement import krippendorff_alpha
from webapp.study.analysis.bayes import BayesFactor, signed_rank
from webapp.study.analysis.findings import analyse
from webapp.study.analysis.intervals import Bootstrap
from webapp.study.analysis.report import report_files
from webapp.study.analysis.results import load_results
from webapp.study.analysis.violins import _violin
from webapp.study.pilot import run_pilot
from webapp.study.simulation import listeners_needed
from webapp.study.tables import Kind

pytest_plugins = ["tests.study_support"]
SCALE = 0.707


def over_prior(likelihood, directed):
    weighted = lambda angle: likelihood(SCALE * np.tan(angle))  # noqa: E731
    low = 0 if directed else -np.pi / 2
    return integrate.quad(weighted, low, np.pi / 2, epsrel=1e-4)[0] / (np.pi / 2 - low)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(
    ("up", "down"), [(8, 0), (14, 6), (10, 10), (3, 9), (130, 70), (39, 1), (1100, 900)]
)
def test_with_all_sizes_tied_the_test_is_a_sign_test(up, down, directed):
    def likelihood(delta):
        return np.exp(up * log_ndtr(delta) + down * log_ndtr(-delta) + (up + down) * np.log(2))

    found = signed_rank([1] * up + [-1] * down, directed, SCALE)
    assert found.log == pytest.approx(np.log(over_prior(likelihood, directed)), abs=0.05)


@pytest.mark.parametrize("shift", [-0.3, 0, 0.5, 1.5])
def test_the_bayes_factor_matches_the_exact_probability_of_the_signed_ranks(shift):
    """That probability is a nested integral over the ordered sizes, here done on a grid."""
    differences = np.random.default_rng(3).normal(shift, 1, 25)
    signs, sizes = np.sign(differences[np.argsort(abs(differences))]), np.linspace(0, 16, 3000)

    def probability(delta):
        below = np.ones(len(sizes))
        for sign in signs:
            density = np.exp(-((sign * sizes - min(delta, 9)) ** 2) / 2)
            below = integrate.cumulative_trapezoid(below * density, sizes, initial=0)
        return below[-1]

    null = probability(0)
    expected = over_prior(lambda delta: probability(delta) / null, directed=True)
    found = signed_rank(differences, True, SCALE)
    assert found.log == pytest.approx(np.log(expected), abs=0.03)
    assert 0 < found.error < 0.03


def test_zeros_and_ties_match_a_simulation_of_the_model():
    """[0, -1, 1, 2, 2]: any smallest, then one of each sign in either order, then two positives."""
    rng = np.random.default_rng(0)
    latent = rng.normal(abs(SCALE * rng.standard_cauchy((400_000, 1))), 1, (400_000, 5))
    signs = np.sign(np.take_along_axis(latent, np.argsort(abs(latent)), 1))
    matches = (signs[:, 1] != signs[:, 2]) & (signs[:, 3:] > 0).all(1)
    found = signed_rank([0, -1, 1, 2, 2], True, SCALE)
    assert np.exp(found.log) == pytest.approx(matches.mean() * 8, rel=0.03)
    assert signed_rank([0.1 + 0.2, -0.3], False, SCALE) == signed_rank([-1, 1], False, SCALE)
    assert signed_rank([0, 0, 0], True, SCALE).log == pytest.approx(0, abs=1e-9)


def test_a_bayes_factor_is_read_in_plain_words():
    factors = [BayesFactor(np.log(value), 0) for value in (4e40, 12, 2, 0.2)]
    assert [(str(factor), factor.reading("yes", "no")) for factor in factors] == [
        ("4.0e40", "Extreme evidence that yes."),
        ("12", "Strong evidence that yes."),
        ("2", "Too little evidence to say either way."),
        ("0.2", "Moderate evidence that no."),
    ]


def test_alpha_matches_krippendorffs_worked_example():
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    cells = [(unit, int(v)) for row in observers for unit, v in enumerate(row) if v.isdigit()]
    assert krippendorff_alpha(*zip(*cells, strict=True)) == pytest.approx(0.815, abs=5e-4)
    assert np.isnan(krippendorff_alpha([1, 2], [3, 4]))


@pytest.mark.parametrize("varying", [0, 1], ids=["listeners", "pieces"])
def test_an_interval_allows_for_both_listeners_and_pieces(varying):
    """When only one of them varies, it is the t interval of that one's 20 means."""
    cells = np.indices((20, 20)).reshape(2, -1)
    means = np.random.default_rng(1).normal(4, 1, 20)
    estimate = Bootstrap(*cells).estimate(*cells, means[cells[varying]])
    expected = stats.t.interval(0.95, 19, means.mean(), stats.sem(means))
    assert estimate[1:] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("trial", ["likert", "ab"])
def test_a_known_effect_is_found_and_none_is_not(sqlite_site, trial):
    claims = ["overall: zebra > yak", "overall: yak > zebra", "overall: zebra, yak differ"]
    study = sqlite_site.launch(systems=("zebra", "yak"), trial=trial, hypotheses=claims)
    found = {}
    for effect in (1, 0):
        run_pilot(sqlite_site.store, study, 40, effect)
        ratings = load_results(sqlite_site.store, study, Kind.SIMULATED).included
        found[effect] = analyse(study.design, ratings).tests
    right, wrong, either = (np.exp(test.factor.log) for test in found[1])
    assert wrong < 0.1 < 1000 < either < right
    assert "that zebra is rated above yak" in found[1][0].reading
    assert found[1][0].difference.mean == pytest.approx(1 if trial == "likert" else 0.6, abs=0.25)
    assert np.exp(found[0][2].factor.log) < 1
    assert found[0][2].difference.low < 0 < found[0][2].difference.high


def test_a_smaller_effect_needs_more_listeners(monkeypatch):
    monkeypatch.setattr("webapp.study.simulation.REPEATS", 30)
    content, _ = made()
    assert listeners_needed(content, 1.5) < listeners_needed(content, 0.5) < 60


def test_the_report_has_every_part_and_says_that_it_is_simulated(sqlite_site):
    closing = [{"name": "useful", "text": "Is it <b>useful</b>?"}]
    styles = ["happy", "tense", "sad", "calm"]
    study = sqlite_site.launch(
        hypotheses=["overall: zebra > yak > xerus"], closing=closing, styles=styles, ask_style=True
    )
    run_pilot(sqlite_site.store, study, 10, dropouts=0.2, careless=0.1)
    results = load_results(sqlite_site.store, study, Kind.SIMULATED)
    files = report_files(results)
    page = files["report.html"].decode()
    assert results.participants.excluded.sum() == 3
    mean = results.included.query("system == 'yak' and data_set == 'Pop'").rating.mean()
    assert f"{mean:.2f}" in page.partition("<h3>Pop</h3>")[2].partition("yak")[2][:30]
    for part in ("Simulated listeners", "Without exclusions", "Cauchy", "yak &gt; xerus", "Chance"):
        assert part in page
    assert "<b>" not in page
    assert files["violins-pop.pdf"].startswith(b"%PDF")
    assert b"Simulated ratings: Game" in files["violins-game.svg"]
    assert (
        b"No listener can be" in report_files(load_results(sqlite_site.store, study))["report.html"]
    )


@given(st.integers(2, 12))
def test_every_system_takes_every_position_and_follows_every_other_equally(count):
    rows = [balanced_order(count, order) for order in range(2 * count)]
    positions = Counter(cell for row in rows for cell in enumerate(row))
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(positions), set(positions.values())) == (count**2, {2})
    assert (len(neighbours), set(neighbours.values())) == (count * (count - 1), {2})


@pytest.mark.parametrize(("size", "each"), [(30, 3), (40, 4)])
def test_nobody_hears_a_style_twice_while_another_is_as_little_heard(size, each):
    content, _ = made(size, groups_each=each, styles=["happy", "tense", "sad", "calm"])
    held, rng = Counter(), Random(0)
    for _ in range(50):
        held.update(slots := choose_slots(content, held, rng))
        assert len({content.groups[group].style for group, _ in slots}) == each
    assert set(Counter(group for group, _ in held.elements()).values()) == {5}


def test_a_violin_is_marked_with_its_quartiles():
    axes = Figure().add_subplot()
    _violin(axes, 0, pd.Series([1, 2, 2, 2, 3, 6, 7, 7, 7]), (1, 7))
    assert [list(line.get_ydata()) for line in axes.lines] == [[2, 7], [3]]


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from(["likert", "ab"]), st.integers(0, 99))
def test_groups_stay_within_one_and_sides_even_out(size, each, trial, seed):
    content, _ = made(size, groups_each=min(each, size), trial=trial)
    held, rng, trials = Counter(), Random(seed), Counter()
    for _ in range(6 * size):
        held.update(slots := choose_slots(content, held, rng))
        own = [step for step in plan_steps(content, slots, rng) if step.kind == "trial"]
        assert len({(step.item, frozenset(step.systems)) for step in own}) == content.trials_each
        trials.update(own)
        counts = [sum(held[group, order] for order in range(6)) for group in range(size)]
        assert max(counts) - min(counts) <= 1
    assert (len(trials), len(set(trials.values()))) == (size * (6 if trial == "ab" else 3), 1)
