"""Preparation of data directories from corpora."""
