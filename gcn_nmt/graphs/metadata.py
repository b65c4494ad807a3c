"""What an input file states about a sentence besides its words, tags and graphs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Metadata:
    """Data that no annotator produces and no model reads. Readers store it for the writers.

    Attributes:
        id: CoNLL-U's `sent_id`, or the `"id"` of a JSON Lines record. None if there is none.
        json_fields: The other keys of a JSON Lines record, with their values.
        comments: The comment lines of a CoNLL-U sentence, in order. `# sent_id` and `# text` have
            no value here: they only mark the positions of those two comments.
        deps: The DEPS column (enhanced dependencies): one value per word, or none at all.
        misc: The MISC column without frames and roles: one value per word, or none at all.
        extra_rows: The ten columns of each multiword token and each empty node.
        word_count: The number of words that `deps`, `misc` and `extra_rows` refer to. A writer
            omits those three if the sentence now has another number of words.
    """

    id: Any = None
    json_fields: Mapping[str, Any] = field(default_factory=dict)
    comments: tuple[str, ...] = ()
    deps: tuple[str, ...] = ()
    misc: tuple[str, ...] = ()
    extra_rows: tuple[tuple[str, ...], ...] = ()
    word_count: int = 0


NO_METADATA = Metadata()
