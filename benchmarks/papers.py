"""Time four takes from each of the variation paper's models, once it is loaded.

.venv/bin/python benchmarks/papers.py DATA

The themes are ten 8-bar test themes of each data set, from the sparsest to the densest.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import timed

import ritornello
from core.models.shipped import VARIATION_MODELS
from core.music.theme import Theme
from train.tvar import held_out_families

themes = []
for source in ("pop909", "vgmidi"):
    found = (family.theme for family in held_out_families(Path(sys.argv[1]), source))
    eights = sorted((t for t in found if len(t.metres) == 8), key=lambda theme: len(theme.notes))
    themes += [Theme("theme", eights[n]) for n in np.linspace(0, len(eights) - 1, 10).astype(int)]
print(f"Themes of up to {max(len(theme.piece.notes) for theme in themes)} notes")
for model in VARIATION_MODELS:
    vary = partial(ritornello.vary, model=model, seed=0)
    vary(themes[0])
    times = [timed(partial(vary, theme)) for theme in themes]
    print(f"{model}: median {np.median(times):.1f} s; the slowest {np.sort(times)[-3:].round(1)}")
