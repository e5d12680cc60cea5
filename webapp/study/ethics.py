"""The pack for an ethics board: every screen, and what is stored, where and for how long."""

from collections.abc import Iterator
from random import Random

from webapp.study.allocation import choose_slots, plan_steps
from webapp.study.documents import fill
from webapp.study.screens import Screen, ending, minutes, opening, screen_of
from webapp.study.store import Place
from webapp.study.study import Study
from webapp.study.tables import Outcome

_ASIDES = {
    "declined": "For someone who does not consent, or is too young",
    "resume": "On coming back without the private link",
    "withdraw": "From the Withdraw link, which is on every screen after consent",
    "withdrawn": "After withdrawing",
    "closed": "Once the study is closed",
}


def ethics_pack(study: Study, place: Place) -> str:
    return fill(
        "ethics.html",
        study=study,
        design=study.design,
        minutes=minutes(study.content),
        place=place.describe(),
        screens=list(_screens(study)),
    )


def _screens(study: Study) -> Iterator[tuple[str, Screen]]:
    """Each distinct screen of one listener's plan, and when it is seen."""
    content, fixed, rng = study.content, opening(study), Random(0)
    yield "First", fixed["information"]
    yield "Before anything is stored", fixed["consent"]
    alike: dict[tuple[str, bool], list[Screen]] = {}
    for step in plan_steps(content, choose_slots(content, {}, rng), rng):
        screen = screen_of(content, step)
        alike.setdefault((screen.title, bool(step.check)), []).append(screen)
    for first, *others in alike.values():
        yield f"{len(others) + 1} times" if others else "Once", first
    yield "Last", ending(study.design, Outcome.FINISHED)
    if study.design.headphones:
        yield "After failing the headphone check", ending(study.design, Outcome.SCREENED_OUT)
    for name, when in _ASIDES.items():
        yield when, fixed[name]
