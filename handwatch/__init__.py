"""Handwatch watches hands in cells that people share with robots."""

__version__ = "0.2.0"
