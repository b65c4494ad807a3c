"""Questions as examples and batches.

A batch has two levels. In the outer one, a sentence is a question and a node is a mention, so that
the controls apply to the mention graph. In the inner one, `passages`, a sentence is a query or a
part of a document, and the backbone reads it.

Shapes: B questions, N mentions, Q words in the longest query, C candidates in the longest list,
K pairs of a mention and a word.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor

from gcn_nmt.data.collation import Batch, pad_sequences
from gcn_nmt.data.examples import Example
from gcn_nmt.data.labels import IGNORE_INDEX
from gcn_nmt.formats.questions import read_questions
from gcn_nmt.graphs.mentions import (
    NO_CLUSTER,
    Mention,
    MentionSet,
    Name,
    find_mentions,
    normalize_name,
    split_text,
)
from gcn_nmt.graphs.question import Question
from gcn_nmt.graphs.sentence import MAX_WORDS, Sentence
from gcn_nmt.tasks.qa.config import EDGE_TYPES, MENTIONS, EntityGCNConfig
from gcn_nmt.tasks.records import LabeledExample, RecordEncoder
from gcn_nmt.tokenizers.base import NO_WORD, Encoding, IntArray

CANDIDATE = "candidate"
"""A tag: 1 + the index of each mention's candidate, or 0 if it refers only to the subject."""
IS_SUBJECT = "is_subject"
"""A tag that is 1 for the mentions of the query's subject."""
ANSWER = "answer"
"""The target: the index of the answer, or `IGNORE_INDEX` if it is unknown or has no mention."""

_PASSAGE_WORDS = 128  # bounds the padding, and fits a pretrained encoder
_MENTION_PAIRS_PER_TOKEN = 50  # about this many pairs need as much memory as one token
_NO_GROUP = NO_CLUSTER


class QuestionBatch(Batch):
    """The mentions of each question. Word indices refer to the nodes of `passages`."""

    passages: Batch
    mention_words: Tensor  # [2, K] a mention, and one of its words
    words_per_mention: Tensor  # [N]
    query_words: Tensor  # [B, Q]
    query_mask: Tensor  # [B, Q]
    query_index: Tensor  # the indices in B * Q at which `query_mask` is true
    mentioned_mask: Tensor  # [B, C] true at the candidates that have a mention


@dataclass(frozen=True, kw_only=True)
class QuestionExample(Example):
    """Its `encoding` is the query's, and its `tags` have one value for each mention."""

    passages: Sequence[Encoding]
    """The parts of the documents that have a mention."""
    mention_words: IntArray
    """Rows of a mention and a word. The words of the passages follow those of the query."""
    groups: IntArray
    """[3, mentions]: each one's document, string and coreference cluster, or `_NO_GROUP`."""
    candidate_count: int

    @property
    def token_count(self) -> int:
        """The size for `--max-tokens`: the tokens, and an allowance for the pairs of mentions."""
        token_count = sum(len(encoding.token_ids) for encoding in (self.encoding, *self.passages))
        return token_count + self.groups.shape[1] ** 2 // _MENTION_PAIRS_PER_TOKEN


class QuestionEncoder(RecordEncoder[Question]):
    """Finds the mentions. Their edges are built in collation, since they are too many to store."""

    encoding_options = tuple(f"{edge_type}_edges" for edge_type in EDGE_TYPES)
    config: EntityGCNConfig

    @staticmethod
    def read_records(path: Path) -> list[Question]:
        return list(read_questions(path))

    @staticmethod
    def get_sentence(record: Question) -> Sentence:
        """Return the distinct words of `record`, so a word counts once in each question."""
        document_words = chain.from_iterable(map(split_text, record.supports))
        distinct_words = dict.fromkeys(chain(_split_query(record), document_words))
        return Sentence(tuple(islice(distinct_words, MAX_WORDS)))

    def encode_records(self, records: Sequence[Question], training: bool) -> list[LabeledExample]:
        """Encode `records`. The context of an example is its list of candidates."""
        return [
            LabeledExample(self.encode_example(record), record.answer, record.candidates)
            for record in records
        ]

    def encode_example(self, question: Question) -> QuestionExample:
        """Encode `question`. Of candidates that differ only in case, the first has the mentions."""
        mention_set = find_mentions(question)
        mentions = mention_set.mentions
        candidate_numbers: dict[Name, int] = {}
        for number, candidate in enumerate(question.candidates, 1):
            candidate_numbers.setdefault(normalize_name(candidate), number)
        subject = normalize_name(question.subject)
        names = [mention.name for mention in mentions]
        tags = {
            CANDIDATE: np.array([candidate_numbers.get(name, 0) for name in names], np.int64),
            IS_SUBJECT: np.array([name == subject for name in names], np.int64),
        }
        answer_index = IGNORE_INDEX
        if question.answer is not None:
            answer_number = candidate_numbers[normalize_name(question.answer)]
            if answer_number in tags[CANDIDATE]:
                answer_index = answer_number - 1

        query_words = _split_query(question)
        passages, mention_words = _select_passages(mention_set, len(query_words))
        encode_words = self.schema.tokenizer.encode_words
        return QuestionExample(
            encode_words(query_words),
            arcs={},
            tags=tags,
            targets={ANSWER: np.array([answer_index])},
            passages=list(map(encode_words, passages)),
            mention_words=mention_words,
            groups=_group_mentions(mentions, candidate_numbers),
            candidate_count=len(question.candidates),
        )

    def collate(self, examples: Sequence[Example]) -> QuestionBatch:
        """Join `examples`, which `encode_example` returned."""
        questions = cast(Sequence[QuestionExample], examples)
        batch = super().collate(list(map(self._build_mention_graph, questions)))
        passages = []
        mention_words = []
        query_words = []
        mentioned_rows = []
        mention_offset = 0
        word_offset = 0
        for question in questions:
            mention_words.append(question.mention_words + np.array([mention_offset, word_offset]))
            query_words.append(word_offset + np.arange(_count_words(question.encoding)))
            candidate_numbers = np.arange(1, question.candidate_count + 1)
            mentioned_rows.append(np.isin(candidate_numbers, question.tags[CANDIDATE]).astype(int))
            mention_offset += question.groups.shape[1]
            for encoding in (question.encoding, *question.passages):
                passages.append(Example(encoding, {}, {}))
                word_offset += _count_words(encoding)
        padded_query_words = pad_sequences(query_words, NO_WORD)
        query_mask = padded_query_words != NO_WORD
        alignment = np.concatenate(mention_words).T.copy()
        return {
            **batch,
            "passages": super().collate(passages),
            "mention_words": torch.from_numpy(alignment),
            "words_per_mention": torch.from_numpy(np.bincount(alignment[0])),
            "query_words": padded_query_words.clamp(min=0),
            "query_mask": query_mask,
            "query_index": query_mask.flatten().nonzero()[:, 0],
            "mentioned_mask": pad_sequences(mentioned_rows, 0).bool(),
        }

    def build_edges(self, groups: IntArray) -> IntArray:
        """Return rows of two mentions and a label id, for the edge types that `config` enables.

        Args:
            groups: As `QuestionExample.groups`.
        """
        pairs = np.stack(np.triu_indices(groups.shape[1], 1), 1)
        first_groups = groups[:, pairs[:, 0]]
        shares_group = (first_groups == groups[:, pairs[:, 1]]) & (first_groups != _NO_GROUP)
        is_enabled = np.array([getattr(self.config, name) for name in self.encoding_options])
        has_edge = shares_group & is_enabled[:-1, None]
        has_complement_edge = ~has_edge.any(0) & is_enabled[-1]
        type_indices, pair_indices = np.vstack([has_edge, has_complement_edge]).nonzero()
        return np.column_stack([pairs[pair_indices], type_indices + 1])

    def _build_mention_graph(self, question: QuestionExample) -> Example:
        """Return an example with a word for each mention.

        Its tokens are never embedded. A mention's token is the index of its last word, from which
        a random control derives another permutation for each question.
        """
        mention_indices, word_indices = question.mention_words.T
        token_ids = np.zeros(question.groups.shape[1], np.int64)
        token_ids[mention_indices] = word_indices
        encoding = Encoding(token_ids, np.arange(len(token_ids)))
        arcs = {MENTIONS: self.build_edges(question.groups)}
        return Example(encoding, arcs, question.tags, targets=question.targets)


def _split_query(question: Question) -> list[str]:
    relation_words = split_text(question.relation.replace("_", " ")) or [question.relation]
    return relation_words + split_text(question.subject)


def _count_words(encoding: Encoding) -> int:
    return int(encoding.word_ids.max()) + 1


def _select_passages(mention_set: MentionSet, word_count: int) -> tuple[list[list[str]], IntArray]:
    """Return the passages that have a mention, and `QuestionExample.mention_words`.

    Args:
        mention_set: The documents, which are split into passages of `_PASSAGE_WORDS` words.
        word_count: The number of words that precede the first passage.
    """
    passages = []
    word_offsets: dict[tuple[int, int], int] = {}  # by document and first word
    rows = []
    for mention_index, mention in enumerate(mention_set.mentions):
        for word in range(mention.start, mention.end):
            position = word % _PASSAGE_WORDS
            start = word - position
            if (mention.document, start) not in word_offsets:
                word_offsets[mention.document, start] = word_count
                passages.append(
                    mention_set.documents[mention.document][start : start + _PASSAGE_WORDS]
                )
                word_count += len(passages[-1])
            rows.append((mention_index, word_offsets[mention.document, start] + position))
    return passages, np.array(rows, np.int64).reshape(-1, 2)


def _group_mentions(mentions: Sequence[Mention], candidate_numbers: dict[Name, int]) -> IntArray:
    """Return `QuestionExample.groups`. The only name without a candidate is the subject's."""
    rows = []
    for mention in mentions:
        string_id = candidate_numbers.get(mention.name, 0) if mention.is_exact else _NO_GROUP
        rows.append((mention.document, string_id, mention.cluster))
    return np.array(rows, np.int64).reshape(-1, 3).T
