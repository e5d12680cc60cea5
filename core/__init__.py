"""Music in, music out. Nothing here imports `train`, `webapp` or Gradio."""
