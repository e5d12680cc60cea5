"""A listener's run through a study. Whatever a call here returns from is stored durably."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from threading import Lock
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update

from core.errors import InputError
from webapp.study.allocation import Step, choose_slots, plan_steps, steps_of
from webapp.study.bucket import listener_folder, study_folder
from webapp.study.records import add_answer, add_listener, add_withdrawal, progress_after
from webapp.study.replies import Consent, Reply, check_reply
from webapp.study.screens import TONES_TO_PASS, Screen, ending, opening, screen_of
from webapp.study.store import Store, UnknownError
from webapp.study.study import Study, digest_of
from webapp.study.tables import Kind, Outcome, answers, listeners, slots, studies

_LISTENER = select(listeners).filter_by(token=bindparam("token"))
_FAILED = select(answers.c.step).filter_by(listener=bindparam("listener"), passed=False)
_LOCKS = 251


class ClosedError(InputError):
    """The study cannot take this listener."""


@dataclass(frozen=True)
class Run:
    study: Study
    id: str
    token: str
    kind: str
    steps: list[Step]
    step: int
    seen: float
    """When the listener was given their current step."""
    outcome: str

    @property
    def over(self) -> bool:
        return self.outcome != Outcome.UNDER_WAY

    @property
    def screen(self) -> Screen:
        if self.over:
            return ending(self.study.design, self.outcome)
        return screen_of(self.study.content, self.steps[self.step])

    def shown(self) -> dict[str, Any]:
        trials = [index for index, step in enumerate(self.steps) if step.kind == "trial"]
        return {
            "token": self.token,
            "step": self.step,
            "steps": len(self.steps),
            "trial": trials.index(self.step) + 1 if self.step in trials else None,
            "trials": len(trials),
            "over": self.over,
            "preview": self.kind == Kind.PREVIEW,
            "screen": self.screen.shown(),
        }


class Runs:
    def __init__(
        self, store: Store, clock: Callable[[], float] = time.time, rng: Random | None = None
    ) -> None:
        self.store, self.database, self.clock = store, store.database, clock
        self.rng = rng or secrets.SystemRandom()
        self._locks = [Lock() for _ in range(_LOCKS)]
        self._to_scrub: set[str] = set()

    def _lock(self, token: str) -> Lock:
        """One listener's requests take turns, and others need not wait for their bucket."""
        return self._locks[hash(token) % _LOCKS]

    def _run(self, row: Any) -> Run:
        study, steps = self.store.by_id(row["study"]), steps_of(row["plan"])
        fields = {name: row[name] for name in ("id", "token", "kind", "step", "seen", "outcome")}
        return Run(study, steps=steps, **fields)

    def resume(self, token: str) -> Run:
        for row in self.database.rows(_LISTENER, token=token):
            return self._run(row._mapping)
        raise UnknownError("No answers are stored under this link.")

    def enrol(self, study: Study, token: str, consent: Consent, kind: Kind = Kind.REAL) -> Run:
        """The browser chooses the token, so that sending this twice enrols one listener."""
        screens = opening(study)
        if tuple(consent.ticked) != screens["consent"].ticks:
            raise InputError("Please tick every statement, or choose not to take part.")
        if consent.preview:
            if not secrets.compare_digest(consent.preview, study.preview):
                raise InputError("This preview link is not valid.")
            kind = Kind.PREVIEW
        id = f"p{secrets.token_hex(6)}"
        undoing = self.store.undoing(listener_folder(study.id, id))
        with undoing, self.database.writing() as connection:
            # Writing to the study's row makes every other program's allocation wait for this one.
            touch = update(studies).filter_by(id=study.id).values(open=studies.c.open)
            is_open = connection.scalar(touch.returning(studies.c.open))
            if known := self._known(connection, study, token, consent, kind):
                return known
            now, content = self.clock(), study.content
            held = _held(connection, study, kind, now)
            full = sum(held.values()) >= study.design.most_listeners * content.groups_each
            if kind == Kind.REAL and (full or not is_open):
                raise ClosedError("This study takes no more listeners.")
            chosen = choose_slots(content, held, self.rng)
            wording = repr((screens["information"].text, screens["consent"].ticks))
            row = consent.model_dump(exclude={"ticked", "preview"}) | {
                "id": id,
                "study": study.id,
                "kind": kind,
                "token": token,
                "step": 0,
                "seen": now,
                "outcome": Outcome.UNDER_WAY,
                "consented": now,
                "consent_version": digest_of(wording.encode())[:12],
                "plan": {"slots": chosen, "steps": plan_steps(content, chosen, self.rng)},
            }
            add_listener(connection, row)
            run = self._run(row)
            self._copy(run, "listener.json", row)
        return run

    def _known(
        self, connection: Connection, study: Study, token: str, consent: Consent, kind: Kind
    ) -> Run | None:
        """A Prolific ID is no secret, so it leads back to a run only with its session's id."""
        if row := connection.execute(_LISTENER, {"token": token}).first():
            return self._run(row._mapping)
        same = select(listeners).filter_by(
            study=study.id, kind=kind, prolific_pid=consent.prolific_pid
        )
        if not consent.prolific_pid or not (row := connection.execute(same).first()):
            return None
        if row.prolific_session and row.prolific_session == consent.prolific_session:
            return self._run(row._mapping)
        raise ClosedError("You have begun this study before. Please use the link from that time.")

    def answer(self, token: str, reply: Reply) -> Run:
        """The first answer to a step stands. Sending it again changes nothing."""
        with self._lock(token):
            run = self.resume(token)
            if reply.step < run.step:
                return run
            if reply.step > run.step or run.over:
                raise InputError("This answer belongs to another page. Please reload.")
            screen, now = run.screen, self.clock()
            check_reply(screen, reply, must_listen=run.kind != Kind.PREVIEW)
            check = screen.expected
            passed = reply.given[check[0]] == check[1] if check else None
            row = reply.model_dump() | {
                "listener": run.id,
                "at": now,
                "seconds": now - run.seen,
                "passed": passed,
                "outcome": self._outcome(run, passed),
            }
            self._copy(run, f"answers/{run.step}.json", row)
            with self.database.writing() as connection:
                add_answer(connection, row)
            return replace(run, **progress_after(row))

    def _outcome(self, run: Run, passed: bool | None) -> Outcome:
        kind, *following = (step.kind for step in run.steps[run.step : run.step + 2])
        if following and (kind != "headphones" or following == [kind]):
            return Outcome.UNDER_WAY
        failed = [step for (step,) in self.database.rows(_FAILED, listener=run.id)]
        kinds = [run.steps[step].kind for step in failed] + [kind] * (passed is False)
        if following:
            right = len(run.study.content.tones) - kinds.count("headphones")
            return Outcome.UNDER_WAY if right >= TONES_TO_PASS else Outcome.SCREENED_OUT
        too_many = kinds.count("trial") >= run.study.design.exclusions.failed_checks
        return Outcome.FAILED_CHECKS if too_many else Outcome.FINISHED

    def sound(self, token: str, step: int, place: int) -> bytes:
        """Only the current screen's sounds are given out, so none can be heard ahead of time."""
        run = self.resume(token)
        players = run.screen.players
        if step != run.step or not 0 <= place < len(players):
            raise InputError("This sound belongs to another page. Please reload.")
        return self.store.sound(run.study, players[place].sound.digest)

    def withdraw(self, token: str) -> None:
        with self._lock(token):
            for row in self.database.rows(_LISTENER, token=token):
                if row.kind == Kind.REAL:
                    self.store.copy(f"{study_folder(row.study)}/withdrawn/{row.id}", b"")
                    self.store.erase(listener_folder(row.study, row.id))
                with self.database.writing() as connection:
                    add_withdrawal(connection, row.study, row.id, counts=row.kind == Kind.REAL)
                self._to_scrub.add(token)
            if token in self._to_scrub:  # so that a retry finishes what a failure left
                self.database.scrub()
                self._to_scrub.remove(token)

    def _copy(self, run: Run, name: str, record: dict[str, Any]) -> None:
        if run.kind == Kind.REAL:
            self.store.copy(f"{listener_folder(run.study.id, run.id)}/{name}", record)


def _held(
    connection: Connection, study: Study, kind: Kind, now: float
) -> dict[tuple[int, int], int]:
    """The slots of those who finished or are still at it. The rest are given out again."""
    recent = listeners.c.seen > now - 60 * study.design.abandoned_minutes
    active = (listeners.c.outcome == Outcome.UNDER_WAY) & recent
    query = (
        select(slots.c.group, slots.c.order, func.count())
        .select_from(listeners.join(slots))
        .where(listeners.c.study == study.id, listeners.c.kind == kind)
        .where((listeners.c.outcome == Outcome.FINISHED) | active)
        .group_by(slots.c.group, slots.c.order)
    )
    return {(group, order): count for group, order, count in connection.execute(query)}
