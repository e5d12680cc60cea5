"""The statistics of one set of ratings: means, tests of the hypotheses, and agreement."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from webapp.study.analysis.agreement import krippendorff_alpha
from webapp.study.analysis.bayes import BayesFactor, signed_rank
from webapp.study.analysis.intervals import Bootstrap, Estimate
from webapp.study.design import Contrast, Design

ALL = "All"


class Test(NamedTuple):
    hypothesis: int
    contrast: Contrast
    listeners: int
    difference: Estimate
    factor: BayesFactor

    @property
    def claim(self) -> str:
        _, first, second, directed = self.contrast
        return f"{first} {'>' if directed else chr(0x2260)} {second}"

    @property
    def reading(self) -> str:
        _, first, second, directed = self.contrast
        if directed:
            claims = f"{first} is rated above {second}", f"{first} is not rated above {second}"
        else:
            claims = f"{first} and {second} are rated differently", "they are rated alike"
        reading = self.factor.reading(*claims)
        if self.factor.log > np.log(3) and self.difference.low <= 0 <= self.difference.high:
            return f"{reading} It may not hold for other pieces: the interval includes 0."
        return reading


@dataclass(frozen=True)
class Findings:
    means: dict[str, dict[tuple[str, str], Estimate]]
    """By data set, and then by system and question."""
    tests: list[Test]
    agreement: dict[str, float]


def by_data_set(ratings: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    yield ALL, ratings
    if ratings.data_set.nunique() > 1:
        yield from ratings.groupby("data_set")


def analyse(design: Design, ratings: pd.DataFrame) -> Findings:
    if ratings.empty:
        return Findings({}, [], {})
    codes = {name: pd.factorize(ratings[name])[0] for name in ("participant", "group")}
    ratings = ratings.assign(**codes)
    bootstrap = Bootstrap(ratings.participant, ratings.group)
    by_question = dict(list(ratings.groupby("question")))
    tests = [
        _test(design, by_question[contrast.question], bootstrap, number, contrast)
        for number, hypothesis in enumerate(design.hypotheses, 1)
        for contrast in hypothesis.contrasts
    ]
    return Findings(
        {name: _means(design, part) for name, part in by_data_set(ratings)},
        list(filter(None, tests)),
        {question.name: _agreement(by_question[question.name]) for question in design.questions},
    )


def _means(design: Design, ratings: pd.DataFrame) -> dict[tuple[str, str], Estimate]:
    bootstrap = Bootstrap(ratings.participant, ratings.group)
    ranges = {question.name: design.range_of(question) for question in design.questions}
    means = {}
    for (system, question), cell in ratings.groupby(["system", "question"]):
        estimate = bootstrap.estimate(cell.participant, cell.group, cell.rating)
        means[system, question] = Estimate(*np.clip(estimate, *ranges[question]).tolist())
    return means


def _test(
    design: Design, ratings: pd.DataFrame, bootstrap: Bootstrap, number: int, contrast: Contrast
) -> Test | None:
    """Of each listener's mean difference, over the groups in which they rated both systems."""
    _, first, second, directed = contrast
    ours, theirs = (
        ratings[(ratings.system == system) & ratings.versus.isin(["", other])]
        .set_index(["participant", "group"])
        .rating
        for system, other in ((first, second), (second, first))
    )
    paired = (ours - theirs).dropna().reset_index()
    if paired.empty:
        return None
    each = paired.groupby("participant").rating.mean()
    difference = bootstrap.estimate(paired.participant, paired.group, paired.rating)
    factor = signed_rank(each.to_numpy(), directed, design.prior_scale)
    return Test(number, contrast, len(each), difference, factor)


def _agreement(ratings: pd.DataFrame) -> float:
    once = ratings[(ratings.versus == "") | (ratings.system < ratings.versus)]
    return krippendorff_alpha(once.groupby(["group", "system", "versus"]).ngroup(), once.rating)
