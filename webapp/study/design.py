"""What a researcher asks for. Stored designs are read by these same classes, in every release."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations, product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT = 1
PEOPLE = "human"
"""In place of a model's name: people's variations, from the data sets."""
TVAR = "tvar"
"""In place of a folder of themes: the held-out themes of the two TVar data sets."""
MAX_SYSTEMS, MAX_GROUPS, MAX_TRIALS, MAX_LISTENERS, MAX_CONTRASTS = 24, 500, 500, 10_000, 100
STYLE, COMMENT, CHECK = "heard_style", "comment", "attention"
"""The questions that a design's switches add to a trial."""

Name = Annotated[str, Field(pattern=r"^\w[\w.+ -]*$", max_length=60)]
Line = Annotated[str, Field(min_length=1, max_length=500)]
Brief = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
Prose = Annotated[str, Field(max_length=20_000)]
Code = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]*$", max_length=40)]


def _check_unique(field: str, names: Iterable[str]) -> None:
    for name, count in Counter(name.casefold() for name in names).items():
        if count > 1:
            raise ValueError(f"{field}: the name {name} is already in use")


class Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )


class Question(Part):
    name: Name
    text: Line
    kind: Literal["scale", "choice", "number", "text"] = "scale"
    points: int = Field(default=5, ge=2, le=11)
    low: Brief = "Not at all"
    high: Brief = "Very much"
    options: tuple[Line, ...] = Field(default=(), max_length=30)
    least: int = Field(default=0, ge=-(10**9))
    most: int = Field(default=120, le=10**9)
    optional: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.kind == "choice") != (len(self.options) > 1):
            raise ValueError("options: give two or more, together with `kind: choice`")
        if not (self.low and self.high):
            raise ValueError("low and high: both ends of a scale need a label")
        if self.least > self.most:
            raise ValueError("least: it is above `most`")
        _check_unique("options", self.options)
        return self

    def describe_answers(self) -> str:
        return {
            "scale": f"1 = {self.low}, to {self.points} = {self.high}",
            "choice": f"one of: {', '.join(self.options)}",
            "number": f"a whole number from {self.least} to {self.most}",
            "text": "free text",
        }[self.kind]


class System(Part):
    name: Name
    model: Brief = ""
    folder: Brief = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given, "model": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.model) == bool(self.folder):
            raise ValueError("give either `model` or `folder`")
        return self


class Contrast(NamedTuple):
    question: str
    first: str
    second: str
    directed: bool
    """Whether the first is predicted to be the higher, and not only to differ."""


class Hypothesis(Part):
    question: Name
    order: tuple[Name, ...] = Field(default=(), max_length=MAX_SYSTEMS)
    better: tuple[Name, ...] = Field(default=(), max_length=MAX_SYSTEMS)
    than: tuple[Name, ...] = Field(default=(), max_length=MAX_SYSTEMS)
    differ: tuple[Name, ...] = Field(default=(), max_length=MAX_SYSTEMS)

    @model_validator(mode="before")
    @classmethod
    def _from_line(cls, given: Any) -> Any:
        """The form that `describe` writes. YAML reads such a line as a field and its value."""
        if isinstance(given, dict) and len(given) == 1 and "question" not in given:
            given = ": ".join(part for part in next(iter(given.items())) if isinstance(part, str))
        if not isinstance(given, str):
            return given
        question, _, claim = given.strip().partition(":")
        ranks = [rank.split(",") for rank in claim.removesuffix(" differ").split(">")]
        if claim.endswith(" differ") and len(ranks) == 1:
            return {"question": question, "differ": ranks[0]}
        if len(ranks) == 2:
            return {"question": question, "better": ranks[0], "than": ranks[1]}
        if len(ranks) > 2 and "," not in claim:
            return {"question": question, "order": claim.split(">")}
        raise ValueError(
            "write it like `overall: a > b > c`, `overall: a, b > c` or `overall: a, b differ`"
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        forms = [self.order, self.better + self.than, self.differ]
        if sum(map(bool, forms)) != 1 or not self.contrasts:
            raise ValueError("name two or more systems in `order`, `differ` or `better` and `than`")
        _check_unique("systems", self.systems)
        return self

    @property
    def systems(self) -> tuple[str, ...]:
        return self.order + self.better + self.than + self.differ

    @property
    def contrasts(self) -> list[Contrast]:
        pairs = [*combinations(self.order + self.differ, 2), *product(self.better, self.than)]
        return [Contrast(self.question, *pair, directed=not self.differ) for pair in pairs]

    def describe(self) -> str:
        if self.differ:
            return f"{self.question}: {', '.join(self.differ)} differ"
        ranks = self.order or (", ".join(self.better), ", ".join(self.than))
        return f"{self.question}: {' > '.join(ranks)}"


class Prolific(Part):
    """The names of its link's parameters, and a completion code for each way of leaving."""

    participant_parameter: Name = "PROLIFIC_PID"
    study_parameter: Name = "STUDY_ID"
    session_parameter: Name = "SESSION_ID"
    finished: Code = ""
    no_consent: Code = ""
    screened_out: Code = ""
    failed_checks: Code = ""


class Exclusions(Part):
    unfinished: bool = True
    too_fast: bool = True
    straight_lining: bool = True
    failed_checks: int = Field(default=2, ge=1)
    """How many failed attention checks exclude a listener."""


class Design(Part):
    format: int = Field(default=FORMAT, ge=1, le=FORMAT)
    title: Line = "A listening study"
    contact: Brief = ""
    information: Prose = "You will hear short pieces of music, and say what you think of them."
    minimum_age: int = Field(default=18, ge=1, le=120)
    consent: tuple[Line, ...] = Field(
        default=(
            "I have read the information above, and I take part of my own free will.",
            "I agree that my answers are stored, and may be published without my name.",
        ),
        min_length=1,
        max_length=30,
    )
    instructions: Prose = "Play each piece to its end, then answer. There are no right answers."
    debrief: Prose = "The pieces came from different sources, which this study compares."
    keep_months: int = Field(default=120, ge=1, le=1200)

    systems: tuple[System, ...] = Field(min_length=2, max_length=MAX_SYSTEMS)
    styles: tuple[Name, ...] = Field(default=(), max_length=MAX_GROUPS)
    themes: Brief = ""
    groups: int = Field(default=0, ge=0, le=MAX_GROUPS)
    """0 is one for each style, theme or file name."""
    groups_each: int = Field(default=0, ge=0, le=MAX_GROUPS)
    """0 is all of them."""
    seconds: float = Field(default=30, ge=1, le=120)
    loudness: float = Field(default=-23, ge=-40, le=-14)
    seed: int = Field(default=0, ge=0, le=10**9)

    trial: Literal["likert", "ab"] = "likert"
    questions: tuple[Question, ...] = Field(
        default=(Question(name="overall", text="How good is it, as music?"),),
        min_length=1,
        max_length=20,
    )
    ask_style: bool = False
    comments: bool = False
    closing: tuple[Question, ...] = Field(default=(), max_length=50)
    background: tuple[Question, ...] = Field(default=(), max_length=50)
    examples: int = Field(default=0, ge=0, le=2)
    practice: bool = True
    headphones: bool = False
    attention_checks: int = Field(default=0, ge=0, le=20)
    prolific: Prolific = Prolific()
    most_listeners: int = Field(default=MAX_LISTENERS, ge=1, le=MAX_LISTENERS)
    abandoned_minutes: int = Field(default=30, ge=1, le=10**5)

    hypotheses: tuple[Hypothesis, ...] = Field(default=(), max_length=MAX_CONTRASTS)
    prior_scale: float = Field(default=0.707, ge=0.05, le=5)
    exclusions: Exclusions = Exclusions()

    @model_validator(mode="after")
    def _check_stimuli(self) -> Self:
        _check_unique("systems", self.names)
        _check_unique("styles", self.styles)
        models = {system.model for system in self.systems} - {""}
        if self.styles and self.themes:
            raise ValueError("styles: leave them out, since `themes` asks for variations")
        if models and not (self.styles or self.themes):
            raise ValueError("systems: a model needs `styles` to compose in, or `themes` to vary")
        if PEOPLE in models and self.themes != TVAR:
            raise ValueError(f"systems: {PEOPLE} needs `themes: {TVAR}`, or a `folder` of its own")
        if self.ask_style and (len(self.styles) < 2 or self.trial == "ab"):
            raise ValueError("ask_style: it needs two or more `styles`, and `trial: likert`")
        if self.examples and not self.themes:
            raise ValueError("examples: they are of themes and variations, so `themes` is needed")
        return self

    @model_validator(mode="after")
    def _check_questions(self) -> Self:
        asked = [question.name for question in self.questions]
        others = [question.name for question in self.closing + self.background]
        _check_unique("questions", [STYLE, COMMENT, CHECK, *asked, *others])
        for number, question in enumerate(self.questions, 1):
            if question.kind != "scale" or question.optional:
                raise ValueError(f"questions[{number}]: a trial's question is a required scale")
        for number, hypothesis in enumerate(self.hypotheses, 1):
            wanted = [(hypothesis.question, asked), *((s, self.names) for s in hypothesis.systems)]
            for name, known in wanted:
                if name not in known:
                    raise ValueError(f"hypotheses[{number}]: {name} is none of {', '.join(known)}")
        if sum(len(hypothesis.contrasts) for hypothesis in self.hypotheses) > MAX_CONTRASTS:
            raise ValueError(f"hypotheses: they make more than {MAX_CONTRASTS} comparisons")
        return self

    @property
    def names(self) -> list[str]:
        return [system.name for system in self.systems]

    @property
    def trials_in_group(self) -> list[tuple[str, ...]]:
        """The systems that are heard in each: one, or for A/B every pair."""
        return list(combinations(self.names, 2 if self.trial == "ab" else 1))

    def range_of(self, question: Question) -> tuple[int, int]:
        """An A/B trial rates the chosen piece 1, and the other 0."""
        return (0, 1) if self.trial == "ab" else (1, question.points)
