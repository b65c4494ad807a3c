"""Preparation of examples for relation extraction."""
