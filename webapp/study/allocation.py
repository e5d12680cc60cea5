"""Who hears what, and in which order."""

from collections import Counter
from collections.abc import Mapping
from random import Random
from typing import Any, NamedTuple

from webapp.study.study import Content

Slot = tuple[int, int]
"""A group, and which of the balanced orders its trials come in."""


class Step(NamedTuple):
    """One screen of a listener's plan. Plans are stored, so fields are only ever added."""

    kind: str
    item: int = 0
    """Which group, example or set of tones."""
    systems: tuple[str, ...] = ()
    check: int = 0
    """The option that an attention check asks for, from 1, or 0 where there is no check."""


def steps_of(plan: Mapping[str, Any]) -> list[Step]:
    return [Step(*step) for step in plan["steps"]]


def balanced_order(count: int, order: int) -> list[int]:
    """Row `order` of a Williams design's 2 * `count`.

    Over all rows, each item takes each position, and follows each other item, equally often.
    """
    first = [(index + 1) // 2 if index % 2 else -(index // 2) for index in range(count)]
    row = [(item + order) % count for item in first]
    return row if order < count else row[::-1]


def choose_slots(content: Content, held: Mapping[Slot, int], rng: Random) -> list[Slot]:
    """The least-heard groups, each in its least-used order, given the slots that others hold."""
    by_group: Counter[int] = Counter()
    by_order: Counter[int] = Counter()
    for (group, order), count in held.items():
        by_group[group] += count
        by_order[order] += count
    groups = _by_need(content, by_group, rng)
    orders = range(2 * len(content.design.trials_in_group))
    chosen = []
    for group in rng.sample(groups[: content.groups_each], content.groups_each):
        *_, order = min((held.get((group, o), 0), by_order[o], rng.random(), o) for o in orders)
        by_order[order] += 1
        chosen.append((group, order))
    return chosen


def _by_need(content: Content, heard: Counter[int], rng: Random) -> list[int]:
    """The least-heard groups first. Among equals, a style or theme repeats as late as it can, and
    those with the most groups waiting lead, so that later listeners have a choice too."""
    subjects = [g.style or (g.theme and g.theme.origin) or g.name for g in content.groups]
    waiting = Counter((subject, heard[group]) for group, subject in enumerate(subjects))
    turns: Counter[str] = Counter()
    ranks = {}
    for group in sorted(range(len(subjects)), key=lambda group: (heard[group], rng.random())):
        subject = subjects[group]
        ranks[group] = heard[group], turns[subject], -waiting[subject, heard[group]]
        turns[subject] += 1
    return sorted(ranks, key=ranks.__getitem__)


def plan_steps(content: Content, slots: list[Slot], rng: Random) -> list[Step]:
    design = content.design
    steps = [Step("volume")]
    tones = range(len(content.tones))
    steps += [Step("headphones", item) for item in rng.sample(tones, len(tones))]
    steps += [Step("instructions")]
    steps += [Step("example", item) for item in range(len(content.examples))]
    steps += [Step("practice")] * design.practice
    steps += _with_checks(content, _trials(content, slots, rng), rng)
    return steps + [Step(kind) for kind in ("closing", "background") if getattr(design, kind)]


def _trials(content: Content, slots: list[Slot], rng: Random) -> list[Step]:
    """Variations follow their theme. Other groups are mixed, so that no style comes in a block."""
    trials = content.design.trials_in_group
    queues = {}
    for group, order in slots:
        queues[group] = [
            Step("trial", group, trials[item][:: -1 if (item + order // len(trials)) % 2 else 1])
            for item in balanced_order(len(trials), order)
        ]
    if content.design.themes:
        return [step for group, queue in queues.items() for step in (Step("theme", group), *queue)]
    turns = [group for group in queues for _ in trials]
    rng.shuffle(turns)
    return [queues[group].pop(0) for group in turns]


def _with_checks(content: Content, steps: list[Step], rng: Random) -> list[Step]:
    design = content.design
    options = 2 if design.trial == "ab" else design.questions[0].points
    trials = [index for index, step in enumerate(steps) if step.kind == "trial"]
    for index in rng.sample(trials, design.attention_checks):
        steps[index] = steps[index]._replace(check=rng.randint(1, options))
    return steps
