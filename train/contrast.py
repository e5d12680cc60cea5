"""Set each style's habits apart from those of the other styles in its family."""

import numpy as np

from core.learn.habits import Habit
from core.models.profile import bins_of, profile_of, read_profile, roots_of
from core.music.metre import Floats
from core.styles import FAMILIES

SHRINKAGE = 0.5
"""Added to each trait's variance, since each of a style's few songs has quirks of its own."""
AWAY = 1.5
"""A profile is moved by this many times its style's distance from the rival styles, since the
model follows it only part of the way. All of a style's move alike, so they stay as varied."""
CONFUSED = 0.5
"""The weight among the rivals of those that a style is taken for. All styles share the rest."""
UNMOVED = {"registers", "tune_moves"}
"""Moved, these give ranges that are caricatures, and moods whose tunes are all broken chords."""


def set_apart(habits: dict[str, list[Habit]]) -> dict[str, list[Habit]]:
    """Say how typical each habit is, and make its profile more so."""
    habits = dict(habits)
    for names in FAMILIES.values():
        if len(family := {style: habits[style] for style in names if style in habits}) > 1:
            habits |= zip(family, _among(list(family.values())), strict=True)
    return habits


def _among(family: list[list[Habit]]) -> list[list[Habit]]:
    odds = _odds([np.array(list(map(_traits, habits))) for habits in family])
    roots = [np.array([roots_of(habit.profile) for habit in habits]) for habits in family]
    means = np.array([np.average(r, 0, odds[own][:, own] ** 2) for own, r in enumerate(roots)])
    apart = []
    for own, habits in enumerate(family):
        confused = odds[own].mean(0) * (np.arange(len(family)) != own)
        rivals = (CONFUSED * confused / confused.sum() + (1 - CONFUSED) / len(family)) @ means
        move = AWAY * (means[own] - rivals)
        moved = roots[own] + move * ~bins_of(UNMOVED)
        apart.append(
            [
                habit._replace(typical=round(float(share), 2), profile=profile_of(row))
                for habit, share, row in zip(habits, odds[own][:, own], moved, strict=True)
            ]
        )
    return apart


def _traits(h: Habit) -> Floats:
    speeds = np.array([1, h.mean_density, h.mean_pace, h.melody_pace, 1 / h.mean_length]) * h.qpm
    octaves = np.array([h.mean_pitch, h.highest, h.lowest]) / 12
    return np.r_[2 * np.log(speeds + 1), 2 * octaves, read_profile(h.profile)]


def _odds(traits: list[Floats]) -> list[Floats]:
    """For each style's passages, how likely each is to be in each style, by linear discriminant.

    Labels belong to whole songs, so a tense one has calm passages.
    """
    means = np.array([rows.mean(0) for rows in traits])
    within = np.cov(np.concatenate([rows - rows.mean(0) for rows in traits]).T, bias=True)
    directions = np.linalg.solve(within + SHRINKAGE * np.eye(len(within)), means.T)
    scores = (rows @ directions - (means.T * directions).sum(0) / 2 for rows in traits)
    return [np.exp(s - np.logaddexp.reduce(s, axis=1, keepdims=True)) + 1e-9 for s in scores]
