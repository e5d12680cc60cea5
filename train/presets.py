"""What can be trained. A preset names a model's sizes, its diet and its schedule."""

from dataclasses import dataclass, field

from core.models.studio import StudioConfig


@dataclass(frozen=True)
class Preset:
    model: StudioConfig = field(default_factory=StudioConfig)
    batch_words: int = 2560
    """For each process."""
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    warmup_steps: int = 60
    cooldown: float = 0.6
    """The last part of the run, over which the learning rate falls to zero."""
    validation_batches: int = 16
    sources: dict[str, float] = field(
        default_factory=lambda: {
            "emopia": 0.16,
            "pianist8": 0.2,
            "pop1k7": 0.23,
            "pop909": 0.15,
            "vgmidi": 0.08,
            "classical": 0.18,
        }
    )
    tasks: dict[str, float] = field(
        default_factory=lambda: {"compose": 0.47, "vary": 0.35, "arrange": 0.18}
    )
    loss_weights: dict[str, float] = field(
        default_factory=lambda: {"pitch": 1.5, "gap": 1.4, "length": 0.5, "velocity": 0.2}
    )


PRESETS = {"studio": Preset()}
