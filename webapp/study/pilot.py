"""Run simulated listeners through the real allocation, checks and storage, apart from real ones."""

import secrets
import time
from collections.abc import Callable
from random import Random

import numpy as np
from sqlalchemy import delete

from core.generate.checks import check_range
from webapp.study.design import MAX_LISTENERS, Question
from webapp.study.replies import Consent, Reply
from webapp.study.runs import Run, Runs
from webapp.study.screens import SECONDS_A_QUESTION, SIDES, opening
from webapp.study.simulation import Panel
from webapp.study.store import Store
from webapp.study.study import Study
from webapp.study.tables import Kind, listeners

DEFAULT_EFFECT = 0.5


def run_pilot(
    store: Store,
    study: Study,
    count: int,
    effect: float = DEFAULT_EFFECT,
    dropouts: float = 0,
    careless: float = 0,
    seed: int = 0,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Replace the study's last pilot. `dropouts` and `careless` are shares of the listeners."""
    check_range("the number of listeners", count, 1, MAX_LISTENERS, whole=True)
    check_range("the effect", effect, 0, 10)
    check_range("the share of dropouts and careless listeners", dropouts + careless, 0, 1)
    with store.database.writing() as connection:
        connection.execute(delete(listeners).filter_by(study=study.id, kind=Kind.SIMULATED))
    pilot = _Pilot(store, study, effect, seed)
    quitting, hurrying = round(dropouts * count), round(careless * count)
    for done, place in enumerate(pilot.rng.sample(range(count), count), 1):
        pilot.take_part(quits=place < quitting, hurries=quitting <= place < quitting + hurrying)
        on_progress(done / count)


class _Pilot:
    def __init__(self, store: Store, study: Study, effect: float, seed: int) -> None:
        self.study, self.design, self.now, self.rng = study, study.design, time.time(), Random(seed)
        self.runs = Runs(store, lambda: self.now, self.rng)
        self.consent = Consent(ticked=list(opening(study)["consent"].ticks))
        sizes, rng = (
            (len(study.content.groups), len(self.design.systems)),
            np.random.default_rng(seed),
        )
        self.panels = {
            q.name: Panel.draw(*sizes, q.points, effect, rng) for q in self.design.questions
        }

    def take_part(self, quits: bool, hurries: bool) -> None:
        run = self.runs.enrol(self.study, secrets.token_hex(16), self.consent, Kind.SIMULATED)
        last = self.rng.randrange(len(run.steps)) if quits else len(run.steps)
        every_group = np.arange(len(self.study.content.groups))[None]
        opinions = {name: panel.opinions(every_group)[0] for name, panel in self.panels.items()}
        while run.step < last and not run.over:
            screen, step = run.screen, run.steps[run.step]
            given = {q.name: self._anything(q, hurries) for q in screen.questions}
            if step.kind == "trial" and not hurries:
                given |= {name: self._rating(run, name, of) for name, of in opinions.items()}
            if screen.expected and not hurries:
                given |= [screen.expected]
            thinking = SECONDS_A_QUESTION * len(given) * self.rng.uniform(0.5, 1.5)
            self.now += 0.1 if hurries else screen.seconds + thinking
            played = [[(0.0, player.sound.seconds)] for player in screen.players]
            run = self.runs.answer(run.token, Reply(step=run.step, given=given, played=played))

    def _rating(self, run: Run, question: str, opinions: np.ndarray) -> int | str:
        step = run.steps[run.step]
        heard = opinions[step.item, [self.design.names.index(name) for name in step.systems]]
        if self.design.trial == "ab":
            return SIDES[heard.argmax()]
        return int(self.panels[question].ratings(heard)[0])

    def _anything(self, question: Question, first: bool) -> int | str:
        if question.kind == "text":
            return "A simulated comment." * (not question.optional or self.rng.random() < 0.02)
        choices = {
            "scale": range(1, question.points + 1),
            "number": range(question.least, question.most + 1),
        }.get(question.kind, question.options)
        return choices[0 if first else self.rng.randrange(len(choices))]
