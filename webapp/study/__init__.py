"""Listening studies: designing, taking part, storing and analysing."""
