"""Learn in bfloat16 wherever the hardware has it. Weights and sampling stay in fp32."""

import torch


def has_bfloat16(device: torch.device) -> bool:
    """Other hardware only emulates it, which is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
