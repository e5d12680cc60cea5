"""The `Piece` type, with keys, bars and harmony, and the files it comes from and goes to."""
