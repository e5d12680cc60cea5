"""SCTG's style-conditioned patch discriminator (equation 6).

The paper gives its depth and patch size. The rest is our choice: the generator's width, a linear
layer over each patch's words, and attention in both directions, without which a leading CLS vector
would see nothing.

Shapes: B batch, T time, D width.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from core.models.attention import Context
from core.models.blocks import linear_stack, with_positions
from core.models.network import Sizes, table

PATCH = 16


class Discriminator(nn.Module):
    def __init__(self, sizes: Sizes, fields: Sequence[int], styles: int) -> None:
        """It knows that many styles, and none."""
        super().__init__()
        width = sizes.width
        self.tables = nn.ModuleList(table(size, width // 4, 1) for size in fields)
        self.project = nn.Linear(len(fields) * (width // 4), width)
        self.patch = nn.Linear(PATCH * width, width)
        self.cls = nn.Parameter(torch.randn(width))
        self.stack = linear_stack(sizes)
        self.classify = nn.Linear(width, styles + 1)
        self.style = table(styles + 1, width // 8, 1)
        self.realness = nn.Linear(width + width // 8, 1)

    def forward(
        self, one_hots: Sequence[Tensor], present: Tensor, styles: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Logits for the style [B, styles + 1], and for being real music in the given style [B].

        Each field comes as [B, T, classes], so that a gradient can reach whatever chose it.
        """
        fields = zip(one_hots, self.tables.parameters(), strict=True)
        x = self.project(torch.cat([field @ rows for field, rows in fields], -1))
        spare = -x.shape[1] % PATCH
        x = F.pad(x * present[..., None], (0, 0, 0, spare)).unflatten(1, (-1, PATCH))
        x = torch.cat([self.cls.expand(len(x), 1, -1), self.patch(x.flatten(2))], 1)
        patches = F.pad(present, (PATCH, spare)).unflatten(1, (-1, PATCH)).any(2)
        patches[:, 0] = True
        cls = self.stack(with_positions(x, 0), Context(present=patches))[:, 0]
        realness = self.realness(torch.cat([cls, self.style(styles)], -1))
        return self.classify(cls).float(), realness[:, 0].float()
