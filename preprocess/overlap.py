"""Detection of dev and test examples that also occur in the training set."""

import logging
from collections.abc import Iterable, Mapping

from gcn_nmt.graphs.sentence import Sentence

logger = logging.getLogger(__name__)

# Short sentences such as "Thank you." recur in any corpus, so they have a higher threshold.
_MIN_LONG_TEXT_CHARACTERS = 30
_MAX_LONG_OVERLAP_FRACTION = 0.02
_MAX_OVERLAP_FRACTION = 0.2


def warn_about_overlap(texts: Mapping[str, Iterable[str]]) -> None:
    """Log a warning for each split that shares many texts with `train`.

    Args:
        texts: The text of each example, by split. Those of `train` are streamed and not stored.
    """
    held_out_texts = {split: list(filter(None, texts[split])) for split in texts.keys() - {"train"}}
    candidates = set[str]().union(*held_out_texts.values())
    shared_texts = candidates.intersection(texts.get("train", ()))
    for split, split_texts in sorted(held_out_texts.items()):
        overlap = [text for text in split_texts if text in shared_texts]
        long_count = sum(len(text) >= _MIN_LONG_TEXT_CHARACTERS for text in overlap)
        text_count = len(split_texts)
        if (
            long_count > _MAX_LONG_OVERLAP_FRACTION * text_count
            or len(overlap) > _MAX_OVERLAP_FRACTION * text_count
        ):
            logger.warning(
                f"{len(overlap):,} of {text_count:,} {split} sentences also occur in the training "
                f"set, so {split} scores will be too high; remove them from the training set"
            )


def warn_about_sentence_overlap(splits: Mapping[str, Iterable[Sentence]]) -> None:
    """Call `warn_about_overlap` on the words of each split's sentences."""
    texts = {}
    for split, sentences in splits.items():
        texts[split] = (" ".join(sentence.words) for sentence in sentences)
    warn_about_overlap(texts)
