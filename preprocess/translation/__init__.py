"""Preparation of parallel text for translation."""
