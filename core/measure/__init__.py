"""Figures that describe a piece or compare two."""
