"""Detection of text that another tool has already tokenized, escaped or split into subwords."""

import logging
from collections import Counter
from collections.abc import Iterable
from itertools import batched

logger = logging.getLogger(__name__)

# Strings that other preprocessing tools leave in a text, and the step that each reveals.
_PREPROCESSING_MARKERS = {
    "&apos;": "XML-escaped, as by the Moses tokenizer",
    " &quot; ": "XML-escaped, as by the Moses tokenizer",
    " @-@ ": "tokenized by Moses",
    "@@ ": "split into BPE subwords",
    " ▁": "split into sentencepiece subwords",
}
_MIN_MARKED_LINE_FRACTION = 0.002
_BATCH_LINE_COUNT = 1000


def warn_about_markers(lines: Iterable[str], description: str) -> bool:
    """Log a warning for each marker that is frequent in `lines`, and return whether there was one.

    Args:
        lines: Text that is expected to be raw.
        description: Names `lines` in the warning, as in "source lines in train.en".
    """
    line_count = 0
    marked_counts = Counter[str]()
    for batch in batched(lines, _BATCH_LINE_COUNT):
        line_count += len(batch)
        batch_text = "\n".join(batch)  # one search rules out a marker in a batch of clean lines
        for marker in _PREPROCESSING_MARKERS:
            if marker in batch_text:
                marked_counts[marker] += sum(marker in line for line in batch)
    has_warned = False
    for marker, count in marked_counts.items():
        if count > _MIN_MARKED_LINE_FRACTION * line_count:
            has_warned = True
            logger.warning(
                f"{count:,} of {line_count:,} {description} contain {marker!r}, so the "
                f"text is probably {_PREPROCESSING_MARKERS[marker]}; expected raw text"
            )
    return has_warned
