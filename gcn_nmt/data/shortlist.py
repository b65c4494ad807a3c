"""The lexical shortlist: the target tokens among which the search for a sentence chooses.

Shapes: B sentences, S source tokens, F frequent tokens, L other tokens of a sentence.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from safetensors.numpy import load, save

from gcn_nmt.tokenizers.base import IntArray

SHORTLIST_FILE_NAME = "shortlist.safetensors"
NO_TOKEN = -1


@dataclass(frozen=True, eq=False)
class Shortlist:
    """A sentence's candidates are `frequent_ids` and the `translations` of its source tokens.

    Attributes:
        frequent_ids: [F], in ascending order. They include the target's special tokens.
        translations: A row for each source token, of target tokens that are not frequent, or
            `NO_TOKEN`.
    """

    frequent_ids: IntArray
    translations: IntArray

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Read the result of `to_bytes`."""
        return cls(**load(content))

    def to_bytes(self) -> bytes:
        """Return the content of a safetensors file, which a checkpoint also stores."""
        return save({name: array.astype(np.int32) for name, array in vars(self).items()})

    def select_translations(self, source_ids: IntArray) -> IntArray:
        """Return the distinct translations [B, L] of `source_ids` [B, S], padded by `NO_TOKEN`."""
        token_ids = np.sort(self.translations[source_ids].reshape(len(source_ids), -1))
        token_ids[:, 1:][token_ids[:, 1:] == token_ids[:, :-1]] = NO_TOKEN
        max_count = (token_ids != NO_TOKEN).sum(1).max()
        return np.sort(token_ids)[:, ::-1][:, :max_count].astype(np.int64)
