"""A study trains variants of a model with several seeds, and compares them.

Its work directory has `report.html`, `VARIANT/settings.json`, and `VARIANT/seedN/` for each run.
The outputs on random graphs are in `VARIANT@swapped/seedN/`.
"""

from fairseq_plugins.study.runner import run_study
from fairseq_plugins.study.variants import get_default_variants

__all__ = ["get_default_variants", "run_study"]
