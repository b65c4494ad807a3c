"""Pipelines, which run a checkpoint on raw input: they annotate, encode, batch and decode."""
