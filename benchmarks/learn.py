"""Learn composers that the model never saw, from music21's corpus, and test on their other pieces.

.venv/bin/python benchmarks/learn.py [COMPOSER...]
"""

import os
import sys
import time
from tempfile import TemporaryDirectory

from music21.common.pathTools import getCorpusFilePath

import ritornello
from core.generate.systems import load_model
from core.learn.adapter import loss_in_style
from core.learn.taught import song_of, taught

PATTERNS = {
    "monteverdi": "monteverdi/madrigal.3.*.mxl",
    "haydn": "haydn/opus*/*.mxl",
}
PIECES = 5

with TemporaryDirectory() as home:
    os.environ["RITORNELLO_HOME"] = home
    for name in sys.argv[1:] or PATTERNS:
        paths = sorted(getCorpusFilePath().glob(PATTERNS[name]))[: PIECES + 3]
        began = time.perf_counter()
        ritornello.learn(name, paths[:PIECES])
        seconds = time.perf_counter() - began

        weights, others = (
            load_model("studio"),
            [song_of(ritornello.read(p)) for p in paths[PIECES:]],
        )
        model, nearest, _ = taught(name, weights, print)
        built_in = {
            style: loss_in_style(weights.model, others, style, 4) for style in ritornello.STYLES
        }
        best = min(built_in, key=built_in.__getitem__)
        own = loss_in_style(model, others, nearest, 4)
        change = own / built_in[best] - 1
        print(
            f"{name}: {PIECES} pieces in {seconds:.0f} s. On {len(others)} others: {own:.2f} nats "
            f"a note, against {built_in[best]:.2f} for {best}, a change of {change:+.1%}"
        )
