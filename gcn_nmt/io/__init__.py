"""Atomic writes, locks and overwrite guards."""
