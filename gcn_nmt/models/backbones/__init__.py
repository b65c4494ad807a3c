"""Backbones, which map token ids to contextual states."""
