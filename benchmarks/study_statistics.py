"""How often the report's statistics are right, over many simulated studies of 25 listeners.

.venv/bin/python benchmarks/study_statistics.py
"""

import numpy as np

from webapp.study.analysis.bayes import signed_rank
from webapp.study.analysis.intervals import Bootstrap
from webapp.study.simulation import PIECE, Panel

STUDIES, LISTENERS = 500, 25
SHAPES = {"variation": (30, 3, 7), "emotion": (4, 4, 5)}
"""Groups, groups a listener, and points on the scale."""


def measure(shape: str, effect: float, new_pieces: bool) -> None:
    """With `new_pieces`, the effect holds for the systems, and only on average for their pieces."""
    groups, each, points = SHAPES[shape]
    rng = np.random.default_rng(0)
    listeners, heard = np.arange(LISTENERS).repeat(each), np.arange(LISTENERS * each) % groups
    bootstrap, factors, covered = Bootstrap(listeners, heard, draws=500), [], 0
    many = np.arange(1_000_000)[:, None]
    population = Panel.draw(len(many), 2, points, effect, rng)
    truth = -np.diff(population.ratings(population.opinions(many)))
    for _ in range(STUDIES):
        panel = Panel.draw(groups, 2, points, effect, rng)
        panel.worth[:] += new_pieces * rng.normal(0, PIECE * (points - 1) / groups**0.5, 2)
        differences = -np.diff(panel.ratings(panel.opinions(heard.reshape(-1, each))))
        factors.append(np.exp(signed_rank(differences.mean((1, 2)), True, 0.707, draws=100).log))
        _, low, high = bootstrap.estimate(listeners, heard, differences.ravel())
        covered += low <= truth.mean() <= high
    shares = (np.mean(np.greater(factors, 10)), np.mean(np.less(factors, 1 / 3)), covered / STUDIES)
    print(f"{shape:10} {effect:6} {new_pieces!s:>11}", *(f"{share:9.1%}" for share in shares))


if __name__ == "__main__":
    print("Shape      Effect  New pieces   BF > 10  BF < 1/3   Covered")
    for shape in SHAPES:
        for effect, new_pieces in ((0, False), (0, True), (0.5, True), (1, True)):
            measure(shape, effect, new_pieces)
