"""spaCy's `Doc` and `Span` as input. This module does not import spaCy, which is optional."""

import sys
from typing import Any

from gcn_nmt.graphs.sentence import Sentence


def is_document(value: object) -> bool:
    """Return whether `value` is a `Doc` or a `Span`."""
    spacy_tokens = sys.modules.get("spacy.tokens")  # if it is not imported, no `Doc` exists
    return spacy_tokens is not None and isinstance(value, spacy_tokens.Doc | spacy_tokens.Span)


def convert_document(line: Any) -> Any:
    """Return a `Doc` or `Span` as a sentence with its words and text, and other values unchanged.

    Its parse is omitted, since a model needs the label scheme of its own training data.
    """
    if not is_document(line):
        return line
    words = tuple(token.text for token in line if token.text.strip())
    return Sentence(words, text=line.text)
