"""What can be trained, by name."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from core.learn.batches import LOSS_WEIGHTS
from core.models import compound
from core.models.blocks import Sizes
from core.models.judge import Judge
from core.models.sctg import StyleConfig
from core.models.studio import Studio
from core.models.variation import VariationConfig
from train import adversary
from train.batches.judge import JudgeRecipe
from train.batches.studio import StudioRecipe
from train.batches.style import PaperStyleRecipe, StyleRecipe
from train.batches.variation import PaperVariationRecipe, VariationRecipe
from train.corpus import OWN, PAPER_CORPUS_NAME
from train.recipe import Recipe

_SMALL_DISCRIMINATOR = Sizes(width=64, layers=2, heads=2, hidden=256, dropout=0)
_PAPER_DISCRIMINATOR = Sizes(width=512, layers=8, heads=8, hidden=2048)


class _System(NamedTuple):
    style_on_every_word: bool = False
    style_at_output: bool = False
    alpha: float = 0
    beta: float = 0

    def on(self, recipe: StyleRecipe, discriminator: Sizes) -> StyleRecipe:
        every_word, at_output, alpha, beta = self
        return replace(
            recipe,
            sizes=replace(recipe.sizes, style_on_every_word=every_word, style_at_output=at_output),
            discriminator=discriminator if alpha or beta else None,
            loss_weights=recipe.loss_weights | adversary.loss_weights(alpha, beta),
        )


STUDIO = StudioRecipe(
    network=Studio,
    sizes=Sizes(width=256, layers=4, heads=4, hidden=768),
    # The labelled sets are small. With larger shares the model learns them by heart.
    sources={
        "emopia": 0.08,
        "pianist8": 0.17,
        "pop1k7": 0.31,
        "pop909": 0.21,
        "vgmidi": 0.09,
        "classical": 0.14,
        OWN: 1,
    },
    loss_weights=LOSS_WEIGHTS,
    learning_rate=2e-3,
    cooldown=0.8,
)

_UNMASKING = {"gap": 0.5, "pitch": 0.5, "length": 0.3, "degree": 0.5}
JUDGE_START = JudgeRecipe(
    network=Judge,
    sizes=Sizes(width=128, layers=3, heads=4, hidden=384, dropout=0),
    sources=STUDIO.sources | {"emopia": 0.15, "pianist8": 0.3},
    loss_weights=_UNMASKING,
    run_notes=(64, 320),
    learning_rate=4e-3,
    weight_decay=0.05,
)
JUDGE = replace(
    JUDGE_START,
    sources={"emopia": 0.3, "pianist8": 0.55, "pop909": 0.025, "vgmidi": 0.025, "classical": 0.1},
    loss_weights=_UNMASKING | {"style": 0.3, "word_style": 2.5},
    run_notes=(24, 96),  # in longer ones it knows the song, and so need not learn the style
    learning_rate=2e-3,
    weight_decay=0.2,
    steps=2400,
    cooldown=0.9,
    validation_batches=60,
)

STUDIO_ADVERSARIAL = replace(
    STUDIO,
    discriminator=_SMALL_DISCRIMINATOR,
    loss_weights=STUDIO.loss_weights | adversary.loss_weights(),
    learning_rate=3e-4,
)

_LIKELIHOOD = dict.fromkeys(compound.FIELDS, 1 / len(compound.FIELDS))
PAPER = PaperStyleRecipe(
    sizes=StyleConfig(width=512, layers=12, heads=8, hidden=2048),
    sources={"emopia": 1, "pianist8": 1},
    corpus=PAPER_CORPUS_NAME,
    loss_weights=_LIKELIHOOD,
    batch_words=8 * compound.SEGMENT,
    learning_rate=1e-4,
    warmup_steps=1,
    cooldown=0,
    muon=False,
    clip=3,
    validation_batches=2,
)
SMALL = StyleRecipe(
    sizes=StyleConfig(
        128, layers=4, heads=4, hidden=512, dropout=0, segment=256, emphasis=1.5, white_keys=True
    ),
    sources={"emopia": 0.34, "pianist8": 0.66, OWN: 1},
    loss_weights=_LIKELIHOOD,
    learning_rate=3e-3,
    weight_decay=0.05,
    warmup_steps=30,
    steps=550,
)
SMALL_START = replace(
    SMALL,
    labelled=False,
    sources={"emopia": 0.15, "pianist8": 0.35, "pop1k7": 0.35, "pop909": 0.15, OWN: 1},
    learning_rate=4e-3,
    batch_words=5120,
    steps=1400,
)

STYLE_SYSTEMS = {
    "cp-transformer": _System(),
    "sulun": _System(style_on_every_word=True),
    "sctg": _System(style_at_output=True, alpha=adversary.ALPHA, beta=adversary.BETA),
    "sctg-generator": _System(style_at_output=True),
    "sctg-discriminator": _System(alpha=adversary.ALPHA, beta=adversary.BETA),
    "sctg-no-cls": _System(style_at_output=True, beta=adversary.BETA),
    "sctg-no-gan": _System(style_at_output=True, alpha=adversary.ALPHA),
}
"""The rows of the style paper's Tables 4, 6 and 7."""

VARIATION_PAPER = PaperVariationRecipe(
    sizes=VariationConfig(width=512, layers=8, heads=8, hidden=2048),
    sources={"pop909": 1, "vgmidi": 1, OWN: 1},
    loss_weights={"theme": 1, "variation": 1},
    batch_words=16 * 1024,
    learning_rate=1e-4,
    warmup_steps=1,
    muon=False,
    clip=3,
    validation_batches=2,
)
VARIATION_SMALL = VariationRecipe(
    sizes=VariationConfig(
        128, layers=3, heads=4, hidden=384, dropout=0, section=192, temperature=0.85
    ),
    sources=VARIATION_PAPER.sources,
    loss_weights={"theme": 0.5, "variation": 1},
    batch_words=2048,
    learning_rate=2e-3,
    weight_decay=0.05,
    steps=1500,
)
MARKOV = "vama"
"""It is counted and not trained, so it has no recipe."""
VARIATION_SYSTEMS: dict[str, dict[str, Any]] = {
    "vatr": {"measure_level": True},
    "mutr": {},
    "fatr": {"relative": False},
}


def _variation_presets() -> Iterator[tuple[str, Recipe]]:
    for name, parts in VARIATION_SYSTEMS.items():
        small, paper = (replace(r.sizes, **parts) for r in (VARIATION_SMALL, VARIATION_PAPER))
        if not paper.relative:
            paper = replace(paper, hidden=1024)
        yield f"{name}-start", replace(VARIATION_SMALL, sizes=small, copying=True, steps=600)
        yield f"{name}-small", replace(VARIATION_SMALL, sizes=small)
        yield f"{name}-paper", replace(VARIATION_PAPER, sizes=paper)


PRESETS: dict[str, Recipe] = {
    "studio": STUDIO,
    "studio-adversarial": STUDIO_ADVERSARIAL,
    "judge-start": JUDGE_START,
    "judge": JUDGE,
    "style-start": SMALL_START,
    "unconditioned-small": replace(SMALL, sizes=replace(SMALL.sizes, style_in_header=False)),
    **{f"{n}-small": system.on(SMALL, _SMALL_DISCRIMINATOR) for n, system in STYLE_SYSTEMS.items()},
    **{f"{n}-paper": system.on(PAPER, _PAPER_DISCRIMINATOR) for n, system in STYLE_SYSTEMS.items()},
    **dict(_variation_presets()),
}
