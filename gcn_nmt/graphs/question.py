"""`Question`: a query with its candidate answers and supporting documents, as in WikiHop."""

from collections.abc import Sequence
from dataclasses import dataclass

from gcn_nmt.errors import InputError

MAX_QUESTION_CHARACTERS = 1_000_000
MAX_CANDIDATES = 1_000
MAX_NAME_CHARACTERS = 500
"""The maximum length of a query or a candidate."""

type DocumentSpan = tuple[int, int, int]
"""The index of a document, and the start and exclusive end of some of its characters."""


@dataclass(frozen=True)
class Question:
    """One multiple-choice question over several documents.

    Attributes:
        query: A relation without whitespace, then its subject: `country_of_citizenship ada byron`.
        candidates: The possible answers.
        supports: The documents, as raw text.
        answer: One of `candidates`, or None if it is unknown.
        id: Identifies the question in a system's output.
        coreference: Clusters of spans that refer to one entity, from a coreference resolver.
    """

    query: str
    candidates: Sequence[str]
    supports: Sequence[str]
    answer: str | None = None
    id: str = ""
    coreference: Sequence[Sequence[DocumentSpan]] = ()

    def __post_init__(self) -> None:
        if isinstance(self.candidates, str) or isinstance(self.supports, str):
            raise TypeError("candidates or supports is one string; expected a list of strings")
        if not 1 <= len(self.candidates) <= MAX_CANDIDATES:
            raise InputError(
                f"{len(self.candidates):,} candidates; expected 1 to {MAX_CANDIDATES:,}"
            )
        for name in (self.query, *self.candidates):
            if not 1 <= len(name.strip()) <= MAX_NAME_CHARACTERS:
                raise InputError(
                    f"the query or a candidate has {len(name.strip()):,} characters; "
                    f"expected 1 to {MAX_NAME_CHARACTERS}"
                )
        if self.answer is not None and self.answer not in self.candidates:
            raise InputError(f"the answer {self.answer!r} is not a candidate; add it to them")
        character_count = sum(map(len, self.supports))
        if character_count > MAX_QUESTION_CHARACTERS:
            raise InputError(
                f"the documents have {character_count:,} characters, and the limit is "
                f"{MAX_QUESTION_CHARACTERS:,}; retrieve fewer documents"
            )
        for cluster in self.coreference:
            for span in cluster:
                self._check_span(span)

    @property
    def relation(self) -> str:
        """The first word of the query."""
        return self.query.split()[0]

    @property
    def subject(self) -> str:
        """The rest of the query, which may be empty."""
        return " ".join(self.query.split()[1:])

    def _check_span(self, span: DocumentSpan) -> None:
        document, start, end = span
        has_document = 0 <= document < len(self.supports)
        if not (has_document and 0 <= start < end <= len(self.supports[document])):
            raise InputError(
                f"the coreference span {list(span)} is outside the {len(self.supports)} documents; "
                "expected [document, start, end] in characters, from 0, with an exclusive end"
            )
