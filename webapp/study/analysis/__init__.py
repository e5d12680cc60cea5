"""From stored answers to figures, tables and files."""
