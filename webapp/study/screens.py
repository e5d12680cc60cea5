"""Every screen that a listener can meet. The page and the ethics pack both draw from here."""

import re
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

from core.styles import EMOTIONS
from webapp.study.allocation import Step
from webapp.study.design import CHECK, COMMENT, STYLE, Design, Question
from webapp.study.study import TONE_ORDERS, Content, Group, Sound, Study
from webapp.study.tables import Outcome

SIDES = ("A", "B")
TONE = "quietest"
TONES_TO_PASS = 5
SECONDS_A_QUESTION = 5
_PLACES = ("First", "Second", "Third")


class Player(NamedTuple):
    label: str
    sound: Sound
    required: bool = True
    """Whether it has to be heard to its end."""


@dataclass(frozen=True)
class Screen:
    title: str
    text: tuple[str, ...] = ()
    players: tuple[Player, ...] = ()
    questions: tuple[Question, ...] = ()
    ticks: tuple[str, ...] = ()
    """Statements that all have to be ticked."""
    button: str = ""
    other_button: str = ""
    code: str = ""
    """A Prolific completion code."""
    expected: tuple[str, int | str] | None = None
    """A check's question, and the answer that passes it."""

    @property
    def seconds(self) -> float:
        return sum(player.sound.seconds for player in self.players if player.required)

    def shown(self) -> dict[str, Any]:
        """All that the browser is told. A sound is known to it only by its place on the screen."""
        plain = ("title", "text", "ticks", "button", "other_button", "code")
        return {name: getattr(self, name) for name in plain} | {
            "players": [
                {"label": label, "seconds": sound.seconds, "required": required}
                for label, sound, required in self.players
            ],
            "questions": [question.model_dump() for question in self.questions],
        }


def paragraphs(text: str) -> tuple[str, ...]:
    return tuple(" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip())


def minutes(content: Content) -> int:
    """A listener's time, if each sound is played once."""
    design = content.design
    length = sum(next(iter(g.pieces.values())).seconds for g in content.groups) / len(
        content.groups
    )
    trial = length * len(design.trials_in_group[0]) + SECONDS_A_QUESTION * len(design.questions)
    themes = content.groups_each * length * bool(design.themes)
    first = [*content.practice, *content.tones, *(s for pair in content.examples for s in pair)]
    return ceil((content.trials_each * trial + themes + sum(s.seconds for s in first)) / 60) + 3


def opening(study: Study) -> dict[str, Screen]:
    """The screens that need no record of the listener."""
    design = study.design
    facts = (
        f"It takes about {minutes(study.content)} minutes. You need a quiet place"
        + (" and headphones." if design.headphones else ", and headphones or good speakers."),
        "We store your answers, how long they took and the time of your consent, under a random "
        f"number, until the end of {study.kept_until} at the latest. If you come from Prolific, we "
        "also store your Prolific ID. We do not store your name or your IP address.",
        "You can stop at any time. The Withdraw link on every later page erases all your answers, "
        "even after you finish. Keep the page's address to come back to it.",
        *([f"Questions go to: {design.contact}"] if design.contact else []),
    )
    return {
        "information": Screen(design.title, paragraphs(design.information) + facts, button="Next"),
        "consent": Screen(
            "Your consent",
            ("Nothing is stored unless you agree. Please tick each statement that is true.",),
            ticks=(f"I am {design.minimum_age} or older.", *design.consent),
            button="I agree: start the study",
            other_button="I do not agree, or I am too young",
        ),
        "declined": Screen(
            "You have not taken part",
            ("Nothing about you was stored. Thank you for your time.",),
            code=design.prolific.no_consent,
        ),
        "resume": Screen(
            "Welcome back",
            ("This study was begun in this browser, and not finished.",),
            button="Continue where I was",
            other_button="That was someone else",
        ),
        "withdraw": Screen(
            "Withdraw from the study?",
            ("This erases all your answers, and it cannot be undone.",),
            button="Erase my answers",
            other_button="Keep them",
        ),
        "withdrawn": Screen("You have withdrawn", ("All your answers have been erased.",)),
        "closed": Screen("This study is closed", ("It takes no more listeners. Thank you.",)),
    }


def ending(design: Design, outcome: str) -> Screen:
    codes = design.prolific
    contact = (f"Questions go to: {design.contact}",) if design.contact else ()
    if outcome == Outcome.SCREENED_OUT:
        text = "This study needs headphones, and the check could not confirm them. It ends here."
        return Screen("Thank you for trying", (text, *contact), code=codes.screened_out)
    code = (codes.failed_checks if outcome == Outcome.FAILED_CHECKS else "") or codes.finished
    text = "You have finished, and your answers are saved."
    return Screen("Thank you", (text, *paragraphs(design.debrief), *contact), code=code)


def screen_of(content: Content, step: Step) -> Screen:
    design = content.design
    match step.kind:
        case "volume":
            text = "Play this, and set your volume to a comfortable level. Then leave it there."
            players: tuple[Player, ...] = (Player("Sound check", content.volume, required=False),)
            ticks = ("I can hear the piano clearly.",)
            return Screen("Set your volume", (text,), players, ticks=ticks, button="Next")
        case "headphones":
            ask = Question(name=TONE, text="Which was quietest?", kind="choice", options=_PLACES)
            return Screen(
                "Headphone check",
                ("Put on your headphones. You will hear three tones.",),
                (Player("Three tones", content.tones[step.item]),),
                (ask,),
                button="Next",
                expected=(TONE, _PLACES[TONE_ORDERS[step.item].index("q")]),
            )
        case "instructions":
            return Screen("What to do", paragraphs(design.instructions), button="Next")
        case "example":
            pair = tuple(map(Player, ("Theme", "Variation"), content.examples[step.item]))
            text = "Here is a theme, and a variation on it. Play both."
            return Screen(f"Example {step.item + 1}", (text,), pair, button="Next")
        case "practice":
            theme, *pieces = content.practice
            given = (Player("Theme", theme),) if design.themes else ()
            players = given + _pieces(design, pieces[: len(design.trials_in_group[0])])
            said = ("This one is for practice, and does not count.", *_advice(design))
            return Screen("Practice", said, players, trial_questions(design), button="Next")
        case "theme":
            text = "Play this theme to its end. Its variations come next."
            players = _theme(content.groups[step.item], required=True)
            return Screen("A new theme", (text,), players, button="Next")
        case "trial":
            return _trial(content, step)
    title = "Closing questions" if step.kind == "closing" else "About you"
    return Screen(title, questions=getattr(design, step.kind), button="Next")


def _trial(content: Content, step: Step) -> Screen:
    design, group = content.design, content.groups[step.item]
    pieces = _pieces(design, [group.pieces[system] for system in step.systems])
    questions, expected = list(trial_questions(design)), None
    if step.check:
        answer = SIDES[step.check - 1] if design.trial == "ab" else step.check
        text = f"To show that you are reading, choose {answer} here."
        check = questions[0].model_copy(update={"name": CHECK, "text": text})
        questions.insert((len(design.questions) + 1) // 2, check)
        expected = CHECK, answer
    title = "Compare these two" if pieces[1:] else f"Rate this {pieces[0].label.lower()}"
    players = _theme(group, required=False) + pieces
    return Screen(
        title, _advice(design), players, tuple(questions), button="Next", expected=expected
    )


def _advice(design: Design) -> tuple[str, ...]:
    """With this, a question that was worded for a scale also serves for a choice."""
    text = "Play both. For each question, choose the one that you would rate higher."
    return (text,) if design.trial == "ab" else ()


def _theme(group: Group, required: bool) -> tuple[Player, ...]:
    return (Player("Theme", group.theme, required),) if group.theme else ()


def _pieces(design: Design, sounds: list[Sound]) -> tuple[Player, ...]:
    noun = "Variation" if design.themes else "Piece"
    return tuple(
        map(Player, [f"{noun} {side}" for side in SIDES] if sounds[1:] else [noun], sounds)
    )


def trial_questions(design: Design) -> tuple[Question, ...]:
    questions = list(design.questions)
    if design.trial == "ab":
        questions = [q.model_copy(update={"kind": "choice", "options": SIDES}) for q in questions]
    if design.ask_style:
        text = (
            f"Which {'emotion' if set(design.styles) <= set(EMOTIONS) else 'style'} did you hear?"
        )
        questions.append(Question(name=STYLE, text=text, kind="choice", options=design.styles))
    if design.comments:
        text = "What made you answer as you did?"
        questions.append(Question(name=COMMENT, text=text, kind="text", optional=True))
    return tuple(questions)
