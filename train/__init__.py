"""Data sets, the corpus, the trainer and evaluation."""
