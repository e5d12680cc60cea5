"""What comes with Ritornello."""

from pathlib import Path

WEIGHTS = Path(__file__).parents[2] / "assets/weights"
GRAPHS = WEIGHTS.with_name("graphs")
STYLE_MODELS = ("sctg", "sulun", "cp-transformer")
VARIATION_MODELS = ("vatr", "mutr", "fatr", "vama")
MODELS = ("studio", *STYLE_MODELS, *VARIATION_MODELS)
DEVICES, DEVICE_VARIABLE = ("cpu", "cuda"), "RITORNELLO_DEVICE"
