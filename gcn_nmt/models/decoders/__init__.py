"""A translation model for each `--decoder`. The shapes are those of `base.py`."""
