"""A study's answers as long tables, with each listener's flags. Flagging deletes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd
from sqlalchemy import Row, select

from webapp.study.allocation import Step, steps_of
from webapp.study.design import CHECK
from webapp.study.replies import SLACK_SECONDS
from webapp.study.screens import SIDES
from webapp.study.store import Store
from webapp.study.study import Content, Study
from webapp.study.tables import Kind, Outcome, answers, listeners, withdrawals

STRAIGHT_LINE = 10
"""With fewer ratings than this, all may well be the same."""
FLAGS = {
    "screened_out": "Did not pass the headphone screen",
    "unfinished": "Did not finish",
    "too_fast": "By the server's clock, answered a trial in less time than its music lasts",
    "failed_checks": "Failed as many attention checks as the design's limit",
    "straight_lining": f"Gave {STRAIGHT_LINE} or more ratings, all of them the same",
}
_WHERE = ["participant", "group", "data_set", "style", "trial", "system", "versus"]
_RATINGS = [*_WHERE, "side", "question", "rating", "seconds", "excluded"]
_ANSWERS = [*_WHERE, "question", "answer", "excluded"]
_PARTICIPANTS = ["participant", "outcome", "consented", "consent_version", "minutes", "trials"]


@dataclass(frozen=True)
class Results:
    study: Study
    simulated: bool
    participants: pd.DataFrame
    ratings: pd.DataFrame
    answers: pd.DataFrame
    """All that is not a rating of a stimulus."""
    withdrawn: list[str]

    @property
    def included(self) -> pd.DataFrame:
        return self.ratings[self.ratings.excluded == 0]


def load_results(store: Store, study: Study, kind: Kind = Kind.REAL) -> Results:
    mine = listeners.c.study == study.id, listeners.c.kind == kind
    people = store.database.rows(select(listeners).where(*mine).order_by(listeners.c.consented))
    columns = answers.c["listener", "step", "given", "seconds", "passed"]
    given = defaultdict(list)
    for row in store.database.rows(select(*columns).join(listeners).where(*mine).order_by("step")):
        given[row.listener].append(row)

    participants, ratings, others = [], [], []
    for person in people:
        steps = steps_of(person.plan)
        replies = [(steps[row.step], row) for row in given[person.id][: person.step]]
        trials = [(step, row) for step, row in replies if step.kind == "trial"]
        flags = _flags(study.content, person.outcome, trials)
        rules = study.design.exclusions.model_dump()
        excluded = int(any(flags[flag] and rules.get(flag, True) for flag in FLAGS))
        participants.append(
            (
                *(person.id, person.outcome, iso_time(person.consented), person.consent_version),
                *(round((person.seen - person.consented) / 60, 2), len(trials)),
                *(int(flags[flag]) for flag in FLAGS),
                excluded,
            )
        )
        ratings += [(person.id, *row, excluded) for row in _ratings(study.content, trials)]
        others += [(person.id, *row, excluded) for row in _others(study.content, replies)]
    gone = store.database.rows(select(withdrawals.c.listener).filter_by(study=study.id))
    return Results(
        study,
        kind == Kind.SIMULATED,
        pd.DataFrame(participants, columns=[*_PARTICIPANTS, *FLAGS, "excluded"]),
        pd.DataFrame(ratings, columns=_RATINGS),
        pd.DataFrame(others, columns=_ANSWERS, dtype=object),
        sorted(id for (id,) in gone) if kind == Kind.REAL else [],
    )


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


Replies = Sequence[tuple[Step, Row[*tuple[Any, ...]]]]


def _flags(content: Content, outcome: str, trials: Replies) -> dict[str, bool]:
    design = content.design
    values = [row.given[question.name] for _, row in trials for question in design.questions]
    hurried = (
        row.seconds + SLACK_SECONDS * len(step.systems)
        < sum(content.groups[step.item].pieces[system].seconds for system in step.systems)
        for step, row in trials
    )
    failed = sum(row.passed is False for _, row in trials)
    return {
        "screened_out": outcome == Outcome.SCREENED_OUT,
        "unfinished": outcome == Outcome.UNDER_WAY,
        "too_fast": any(hurried),
        "failed_checks": failed >= design.exclusions.failed_checks,
        "straight_lining": len(values) >= STRAIGHT_LINE and len(set(values)) == 1,
    }


def _where(content: Content, step: Step, trial: int, side: int = 0) -> tuple[Any, ...]:
    group, (system, versus, *_) = content.groups[step.item], (*step.systems[:: 1 - 2 * side], "")
    return group.name, group.data_set, group.style, trial, system, versus


def _ratings(content: Content, trials: Replies) -> Iterator[tuple[Any, ...]]:
    for trial, (step, row) in enumerate(trials, 1):
        for index, side in enumerate(SIDES if step.systems[1:] else [""]):
            where, seconds = _where(content, step, trial, index), round(row.seconds, 2)
            for question in content.design.questions:
                value = row.given[question.name]
                yield *where, side, question.name, int(value == side) if side else value, seconds


def _others(content: Content, replies: Replies) -> Iterator[tuple[Any, ...]]:
    left_out = {CHECK, *(question.name for question in content.design.questions)}
    trial = 0
    for step, row in replies:
        trial += step.kind == "trial"
        if step.kind in ("trial", "closing", "background"):
            where = _where(content, step, trial) if step.kind == "trial" else ("",) * 6
            for name, value in row.given.items():
                if name not in left_out and value != "":
                    yield *where, name, value
