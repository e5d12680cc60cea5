"""The studio model: one step for each note, and small chained heads for the note's fields.

Besides a logit for each class, the pitch and gap heads have pointers: logits for "the theme's
note", "a third below the last one" or "up to the barline", added to whichever class that means at
the moment. Copying, and moving by step, then work as well in rare registers and metres as in
common ones.

Shapes: B batch, T time, D width.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from core.models.attention import Cache, Clocks, Context, RotaryAttention
from core.models.blocks import Block, Stack
from core.models.brief import FEATURES, LANDMARKS, NEARBY_PITCHES, STRUCK, Cues
from core.models.network import Generator, Guess, Sizes, head, table
from core.models.profile import NO_PROFILE
from core.models.words import GAP, LENGTH, PITCH, REST, SIZES
from core.styles import STYLES

PITCHES, GAPS, LENGTHS = SIZES
FORBIDDEN = -1e4
VELOCITY_UNIT = 10.0
"""The velocity head predicts a note's distance from its piece's mean, in these units."""
PERIODS = ((0.5, 1, 2, 3, 4, 8, 16, 32, 64, 192), (1, 2, 4, 8, 16, 64), (5, 13, 37, 150))
"""In quarters, bars and words. The bar clock puts "two bars ago" at one angle in every metre."""


def _with_pointers(scores: Tensor, classes: int, targets: Tensor) -> Tensor:
    """Add each pointer's score to the class that it points at; a stray pointer adds nothing."""
    own, pointers = scores.float().split([classes, targets.shape[-1]], -1)
    valid = (targets >= 0) & (targets < classes)
    return own.scatter_add(-1, targets * valid, pointers * valid)


def _ceiling(previous: Tensor) -> Tensor:
    """[..., 1]: the next pitch lies below this, since a chord is written from the top down."""
    pitch, gap = previous[..., PITCH, None], previous[..., GAP, None]
    return torch.where((gap == 0) & (pitch != REST), pitch, PITCHES)


def _still_to_come(previous: Tensor, cues: Cues[Tensor]) -> Tensor:
    """[..., 2]: the guide's next two pitches at this onset, or 0."""
    return (cues.struck * (cues.struck < _ceiling(previous))).topk(2).values


class Studio(Generator):
    kind = "studio"
    fields = SIZES
    styles = STYLES
    pitches: Tensor
    gaps: Tensor
    leaps: Tensor
    turns: Tensor

    def __init__(self, config: Sizes) -> None:
        super().__init__(config)
        width = config.width
        for name, values in {
            "pitches": torch.arange(PITCHES),
            "gaps": torch.arange(GAPS),
            "leaps": torch.arange(-24, 25),
            "turns": torch.arange(-12, 13),
        }.items():
            self.register_buffer(name, values, persistent=False)

        self.features = nn.EmbeddingBag(FEATURES, width, mode="sum", padding_idx=0)
        nn.init.normal_(self.features.weight, std=0.12)
        self.last_pitch, self.last_gap, self.last_length = (table(n, width) for n in SIZES)
        self.last_class = table(12, width)
        self.guide_pitch = table(PITCHES, width, 0.15)
        self.profile = nn.Linear(len(NO_PROFILE), 2 * width, bias=False)
        nn.init.zeros_(self.profile.weight)
        self.clocks = Clocks(width // config.heads, PERIODS)
        self.stack = Stack(
            Block(RotaryAttention(width, config.heads), width, config.hidden, config.dropout)
            for _ in range(config.layers)
        )

        self.style = table(len(STYLES) + 1, width, 0.1)
        pointers = len(self.leaps) + 2 * len(self.turns) + 1 + STRUCK + len(NEARBY_PITCHES)
        self.pitch_head = nn.Linear(width, 12 + PITCHES + pointers)
        self.chosen_pitch, self.chosen_gap, self.chosen_length = (
            table(n, width, 0.5) for n in SIZES
        )
        self.chosen_leap = table(len(self.leaps), width)
        self.guide_left = table(STRUCK + 1, width, 0.5)
        self.guide_length = table(LENGTHS, width, 0.5)
        self.gap_head = head(width, 2 * GAPS + len(LANDMARKS))
        self.length_head = head(width, LENGTHS)
        self.velocity_head = head(width, 1)

    def forward(
        self, previous: Tensor, then: Tensor, cues: Cues[Tensor], cache: Cache | None = None
    ) -> Tensor:
        """The state [B, T, D] from which each word is chosen.

        `previous` [B, T, 3] is the word before and `then` [B, T, 2] its clock. Keys are turned by
        the onset of the word that they hold, and queries by the onset about to be written.
        """
        pitch, gap, length = previous.unbind(-1)
        into_stack, into_heads = self.profile(cues.profile).chunk(2, -1)
        x = (
            self._summed(cues.features)
            + into_stack
            + self.last_pitch(pitch)
            + self.last_class(pitch % 12)
            + self.last_gap(gap)
            + self.last_length(length)
            + self.guide_pitch(_still_to_come(previous, cues)[..., 0])
        )
        count = torch.arange(x.shape[1], device=x.device) + (0 if cache is None else cache.length)
        times = torch.cat(
            [torch.stack([cues.clock, then]), count.float()[:, None].expand(2, *pitch.shape, 1)], -1
        )
        context = Context(self.clocks(times), cache)
        return self.stack(x, context) + into_heads + self.style(cues.features[..., 0])

    def _summed(self, features: Tensor) -> Tensor:
        if torch.compiler.is_exporting():  # ONNX has no bag of embeddings but a slow loop
            given = (features > 0).float()[..., None, :]
            return (given @ F.embedding(features, self.features.weight)).squeeze(-2)
        return self.features(features.flatten(0, 1)).unflatten(0, features.shape[:2])

    def pitch_logits(self, state: Tensor, previous: Tensor, cues: Cues[Tensor]) -> Tensor:
        anchors = torch.cat(
            [previous[..., :1], _still_to_come(previous, cues), cues.nearby, cues.struck], -1
        )
        anchors = anchors.masked_fill(anchors == REST, -PITCHES)
        last, guide, melody = anchors[..., :1], anchors[..., 1:2], anchors[..., 3:4]
        targets = [last + self.leaps, guide + self.turns, melody + self.turns, anchors[..., 2:]]
        scores = self.pitch_head(state)
        logits = _with_pointers(scores[..., 12:], PITCHES, torch.cat(targets, -1))
        logits = logits + scores[..., :12].tile(PITCHES // 12 + 1)[..., :PITCHES]
        return logits.masked_fill(self.pitches >= _ceiling(previous), FORBIDDEN)

    def after_pitch(
        self, state: Tensor, pitch: Tensor, previous: Tensor, cues: Cues[Tensor]
    ) -> Tensor:
        """Tell the later heads the pitch, and how it stands to the guide's chord."""
        struck = cues.struck
        left = ((struck > 0) & (struck < pitch[..., None])).sum(-1)
        length = (cues.struck_lengths * (struck == pitch[..., None])).amax(-1)
        leap = (pitch - previous[..., PITCH] + 24).clamp(0, 48)
        told = self.chosen_pitch(pitch) + self.chosen_leap(leap)
        return state + told + self.guide_left(left) + self.guide_length(length)

    def gap_logits(self, state: Tensor, cues: Cues[Tensor]) -> Tensor:
        ahead, since_beat = cues.landmarks[..., :-1], cues.landmarks[..., -1:]
        targets = torch.cat([ahead, self.gaps - since_beat], -1)
        return _with_pointers(self.gap_head(state), GAPS, targets)

    def after_gap(self, state: Tensor, gap: Tensor) -> Tensor:
        return state + self.chosen_gap(gap)

    def velocity(self, state: Tensor, length: Tensor) -> Tensor:
        """How far above its piece's mean a pianist would play the note."""
        return self.velocity_head(state + self.chosen_length(length))[..., 0] * VELOCITY_UNIT

    def guess(self, words: Tensor, velocities: Tensor, cues: Cues[Tensor]) -> Guess:
        """Losses are means a note: nats for the words [B, T, 3], and squared error for velocity.

        Rows are padded on the right with rests. A velocity of NaN is not scored.
        """
        previous, then = preceding(words, cues.clock)
        pitch, gap, length = words.unbind(-1)
        state = self(previous, then, cues)
        logits = {"pitch": self.pitch_logits(state, previous, cues)}
        state = self.after_pitch(state, pitch, previous, cues)
        logits["gap"] = self.gap_logits(state, cues)
        state = self.after_gap(state, gap)
        logits["length"] = self.length_head(state)
        touch = self.velocity(state, length)

        notes = pitch != REST
        scored = {"pitch": notes, "gap": notes | (gap > 0), "length": notes}
        scored["gap"][:, 0] = True
        losses = {
            name: F.cross_entropy(
                logits[name].flatten(0, 1).float(),
                words[..., column].masked_fill(~scored[name], -100).flatten(),
            )
            for name, column in (("pitch", PITCH), ("gap", GAP), ("length", LENGTH))
        }
        played = ~velocities.isnan()
        error = (touch - velocities.nan_to_num()) / VELOCITY_UNIT * played
        losses["velocity"] = error.square().sum() / played.sum().clamp(min=1)
        return Guess(losses, list(logits.values()), words, notes, cues.features[:, 0, 0])


def preceding(words: Tensor, clock: Tensor) -> tuple[Tensor, Tensor]:
    """The word before each of [B, T, 3], and its clock. A rest comes before the first."""
    return F.pad(words, (0, 0, 1, 0))[:, :-1], torch.cat([clock[:, :1], clock], 1)[:, :-1]
