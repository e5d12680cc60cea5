"""Time variations of real 8-bar themes beside the alternatives, in one run.

.venv/bin/python benchmarks/speed.py DATA

It needs the `benchmark` extra. The alternatives have random weights, since only their speed is
wanted. They write as many REMI tokens as each theme has, on whichever of one or two threads is
faster, and are not charged for reading the theme's file or for decoding.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from timing import timed
from transformers import GPT2Config, GPT2LMHeadModel

import ritornello
from core.generate.spans import _Span
from core.generate.systems import load_model
from core.models import remi
from core.models.variation import VariationTransformer
from core.music.piece import Piece
from core.music.theme import Theme
from train.presets import PRESETS
from train.tvar import held_out_families

THEMES, TAKES, SAMPLED_STEPS = 6, 4, 4


class Speed(NamedTuple):
    parameters: int
    notes: int
    steps: int
    seconds: float


def tokens_of(theme: Piece) -> torch.Tensor:
    measures = [remi.encode(theme.notes, measure) for measure in remi.measures_of(theme)]
    return torch.from_numpy(np.concatenate(measures))[None]


def on_the_better_threads(job: Callable[[], object]) -> None:
    def with_threads(count: int) -> float:
        torch.set_num_threads(count)
        return min(timed(job), timed(job))

    torch.set_num_threads(min((1, 2), key=with_threads))


def ours(themes: list[Piece]) -> Speed:
    """Everything that `vary` does, with any take that it writes again."""
    ritornello.compose("calm", bars=1)
    notes, step, steps = 0, _Span.step, 0

    def counted(span: _Span) -> None:
        nonlocal steps
        steps += 1
        step(span)

    with patch.object(_Span, "step", counted):
        began = time.perf_counter()
        for seed, theme in enumerate(themes):
            takes = ritornello.vary(Theme("theme", theme), takes=TAKES, seed=seed)
            notes += sum(len(take.piece.notes) for take in takes)
        seconds = time.perf_counter() - began
    return Speed(sum(a.size for a in load_model("studio").arrays.values()), notes, steps, seconds)


def uncached(themes: list[Piece]) -> Speed:
    """As the variation paper samples: one take at a time, and all of it again for each token."""
    model = VariationTransformer(PRESETS["vatr-paper"].sizes).eval()  # type: ignore[arg-type]
    on_the_better_threads(partial(model, tokens_of(themes[0])[:, :200]))
    notes, steps, seconds = 0, 0, 0.0
    for theme in themes:
        tokens = tokens_of(theme)
        count, both = tokens.shape[1], torch.cat([tokens, tokens], 1)
        lengths = (count * (1 + (np.arange(SAMPLED_STEPS) + 0.5) / SAMPLED_STEPS)).astype(int)
        step = np.mean([timed(partial(model, both[:, :length])) for length in lengths])
        notes, steps, seconds = notes + len(theme.notes), steps + count, seconds + count * step
    return Speed(sum(p.numel() for p in model.parameters()), notes, steps, seconds)


def cached(themes: list[Piece], width: int, layers: int, heads: int, hidden: int) -> Speed:
    config = GPT2Config(
        vocab_size=remi.SIZE,
        n_positions=2048,
        n_embd=width,
        n_layer=layers,
        n_head=heads,
        n_inner=hidden,
        bos_token_id=None,
        eos_token_id=None,
        pad_token_id=remi.PAD,
    )
    model = GPT2LMHeadModel(config).eval()

    def write(tokens: torch.Tensor, count: int) -> None:
        model.generate(
            tokens.expand(TAKES, -1), do_sample=True, top_k=0, top_p=0.9, max_new_tokens=count
        )

    on_the_better_threads(partial(write, tokens_of(themes[0])[:, :200], 40))
    prompts = list(map(tokens_of, themes))
    seconds = sum(timed(partial(write, tokens, tokens.shape[1])) for tokens in prompts)
    notes, steps = TAKES * sum(len(t.notes) for t in themes), sum(p.shape[1] for p in prompts)
    return Speed(sum(p.numel() for p in model.parameters()), notes, steps, seconds)


if __name__ == "__main__":
    eights = [
        f.theme for f in held_out_families(Path(sys.argv[1]), "pop909") if len(f.theme.metres) == 8
    ]
    themes = eights[:: len(eights) // THEMES][:THEMES]
    with torch.inference_mode():
        rows = {
            "Ritornello": ours(themes),
            "transformers, our size": cached(themes, 256, 4, 4, 768),
            "transformers, 8 layers of 512": cached(themes[:2], 512, 8, 8, 2048),
            "The variation paper's way": uncached(themes[:2]),
        }
    first = rows["Ritornello"]
    print("| System | Parameters | Notes a second | Our lead | A step, ms | Our lead |")
    for name, (parameters, notes, steps, seconds) in rows.items():
        rate, step = notes / seconds, 1000 * seconds / steps
        ratios = first.notes / first.seconds / rate, step / (1000 * first.seconds / first.steps)
        print(
            f"| {name} | {parameters / 1e6:.1f} M | {rate:,.1f} | {ratios[0]:,.1f} "
            f"| {step:.2f} | {ratios[1]:,.1f} |"
        )
