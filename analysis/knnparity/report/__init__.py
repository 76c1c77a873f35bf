"""Formats results: text, tables, plots, and the call to Quarto."""
