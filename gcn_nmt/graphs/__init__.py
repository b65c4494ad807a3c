"""Sentences with their graphs, and algorithms on those graphs."""
