"""Words, the Transformer's parts and weights files."""
