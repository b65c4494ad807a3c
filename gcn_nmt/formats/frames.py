"""Predicted frames, paired with their gold sentences.

The predictions are a file of annotated sentences, or the output of `fairseq-generate`, which has a
line such as `Sentence=3|Word=2|Frame=sell.01|Roles=1:ARG0` for each predicate.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.conllu import format_frame, parse_frame
from gcn_nmt.formats.fairseq_output import parse_generated_records
from gcn_nmt.formats.sentences import read_numbered_sentences, read_sentences
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines
from gcn_nmt.graphs.sentence import ROLES, Frame, Sentence, strip_whitespace

_ID = r"\d{1,9}"
_ROLES = rf"\|Roles={_ID}:[^,|]*(?:,{_ID}:[^,|]*)*"
_FRAME_LINE = re.compile(rf"Sentence=({_ID})\|Word=({_ID})\|(Frame=[^|]*(?:{_ROLES})?)")


def format_frame_line(sentence_index: int, frame: Frame) -> str:
    """Format `frame` as a line. `sentence_index` is 0-based, and the ids in the line 1-based."""
    return f"Sentence={sentence_index + 1}|Word={frame.word + 1}|{format_frame(frame)}"


def parse_frame_line(line: str) -> tuple[int, Frame]:
    """Return the arguments from which `format_frame_line` produced `line`."""
    match = _FRAME_LINE.fullmatch(line)
    if match is None:
        raise InputError(f"{line[:40]!r} is not a frame; specify the output of a role labeler")
    name, roles = parse_frame(match[3])
    arguments = tuple((int(word_id) - 1, role) for word_id, role in roles)
    return int(match[1]) - 1, Frame(int(match[2]) - 1, name, arguments)


def read_frames(gold: Path, predicted: Path) -> list[tuple[Sentence, list[Frame]]]:
    """Return each sentence of `gold` that has role annotations, with its frames in `predicted`."""
    return read_predicted_frames(predicted, read_gold_frames(gold))


def read_gold_frames(path: Path) -> list[Sentence]:
    """Return every sentence in `path`, at least one of which must have role annotations."""
    sentences = list(read_sentences(path, gold=True))
    if not any(ROLES in sentence.graphs for sentence in sentences):
        raise InputError(f"{path} has no roles; specify CoNLL-2009 or Universal Propositions")
    return sentences


def read_predicted_frames(
    path: Path, gold: Sequence[Sentence]
) -> list[tuple[Sentence, list[Frame]]]:
    """Return each sentence of `gold` that has role annotations, with its frames in `path`."""
    lines = list(read_lines(path, MAX_RECORD_BYTES))
    records = parse_generated_records(lines, path)
    if records:
        predictions = _parse_generated_frames(gold, records, path)
    else:
        predictions = _parse_annotated_frames(gold, lines, path)
    pairs = zip(gold, predictions, strict=True)
    return [(sentence, frames) for sentence, frames in pairs if ROLES in sentence.graphs]


def _parse_generated_frames(
    gold: Sequence[Sentence], records: Sequence[str], path: Path
) -> list[list[Frame]]:
    indexed_frames = [parse_frame_line(record) for record in records]
    gold_predicates: list[tuple[int, int]] = []
    for sentence_index, sentence in enumerate(gold):
        gold_predicates.extend((sentence_index, word) for word in sentence.predicates)
    predicates = [(sentence_index, frame.word) for sentence_index, frame in indexed_frames]
    if predicates != gold_predicates:
        raise InputError(
            f"the {len(predicates):,} predicates in {path} are not the {len(gold_predicates):,} in "
            "--gold; specify the file from which the split was prepared"
        )
    frames: list[list[Frame]] = [[] for _ in gold]
    for sentence_index, frame in indexed_frames:
        word_count = len(gold[sentence_index].words)
        if not all(0 <= word < word_count for word, _ in frame.arguments):
            raise InputError(
                f"{path}: sentence {sentence_index + 1} has an argument outside its {word_count} "
                "words in --gold; specify the file from which the split was prepared"
            )
        frames[sentence_index].append(frame)
    return frames


def _parse_annotated_frames(
    gold: Sequence[Sentence], lines: list[str], path: Path
) -> list[list[Frame]]:
    predictions = list(read_numbered_sentences(path, preloaded_lines=lines))
    if len(predictions) != len(gold):
        raise InputError(
            f"--gold has {len(gold):,} sentences and {path} has {len(predictions):,}; "
            "expected one prediction for each gold sentence"
        )
    for reference, (line_number, prediction) in zip(gold, predictions, strict=True):
        with add_error_location(path, line_number):
            if _normalize_words(reference) != _normalize_words(prediction):
                raise InputError("the words differ from the gold sentence; annotate the gold file")
    return [sentence.frames for _, sentence in predictions]


def _normalize_words(sentence: Sentence) -> list[str]:
    """Remove whitespace, and the underscores that replace it in CoNLL-2009."""
    return [strip_whitespace(word).replace("_", "") for word in sentence.words]
