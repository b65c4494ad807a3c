"""A system's output: one record per line, or what `fairseq-generate` prints.

For the example with id N, fairseq prints its source after `S-N`, its target after `T-N`, and for
each hypothesis of the n-best list the tokens after `H-N` and the detokenized text after `D-N`.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from gcn_nmt.errors import InputError
from gcn_nmt.formats.detection import require_single_column
from gcn_nmt.formats.text import MAX_RECORD_BYTES, read_lines

_SCORE = r"(?:-?(?:[\d.]+(?:e[-+]\d+)?|inf)|nan)"
_DETOKENIZED_LINE = re.compile(rf"D-(\d{{1,9}})\t{_SCORE}(?:\t(.*))?", re.DOTALL)
_TOKENIZED_LINE = re.compile(rf"H-\d{{1,9}}\t{_SCORE}(?:\t|$)")
_SOURCE_OR_TARGET_LINE = re.compile(r"[ST]-\d{1,9}(?:\t|$)")


def read_system_output(path: Path) -> list[str]:
    """Return one record for each example, in input order: the first of an n-best list."""
    lines = list(read_lines(path, MAX_RECORD_BYTES))
    records = parse_generated_records(lines, path)
    if not records:
        records = [line.strip() for line in lines]
        require_single_column(records, path)
    return records


def parse_generated_records(lines: Iterable[str], path: Path) -> list[str]:
    """Return each example's best hypothesis, or an empty list if fairseq did not print `lines`.

    Args:
        lines: The output of one command, or the concatenated outputs of its shards.
        path: The file that contains `lines`, for error messages.
    """
    records: dict[int, str] = {}
    current_id = None  # of the example whose n-best list may continue
    has_tokenized_lines = False
    for line in lines:
        match = _DETOKENIZED_LINE.fullmatch(line)
        if match is None:
            if _SOURCE_OR_TARGET_LINE.match(line):
                current_id = None
            elif _TOKENIZED_LINE.match(line):
                has_tokenized_lines = True
            continue
        example_id = int(match[1])
        if example_id == current_id:
            continue
        if example_id in records:
            raise InputError(
                f"{path} has example D-{example_id} twice; "
                "specify the output of one fairseq-generate, or of each of its shards once"
            )
        records[example_id] = (match[2] or "").strip()
        current_id = example_id
    if has_tokenized_lines and not records:
        raise InputError(
            f"{path} has fairseq's H- lines but no D- lines; specify its complete output"
        )
    missing_ids = set(range(len(records))) - records.keys()
    if missing_ids:
        raise InputError(
            f"{path} has no line D-{min(missing_ids)}; "
            "specify the complete output of fairseq-generate, with every shard"
        )
    return [records[example_id] for example_id in range(len(records))]
