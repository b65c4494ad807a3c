"""brat's standoff format: the text in `NAME.txt`, and its annotations in `NAME.ann`.

Entities (`T`), binary relations (`R`) and equivalences (`*`) are read. Events, attributes,
normalizations and notes are ignored. A discontinuous entity covers all its fragments.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import permutations
from pathlib import Path

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.entity_records import build_mention
from gcn_nmt.formats.json_records import read_nonblank_lines
from gcn_nmt.formats.text import MAX_RECORD_BYTES
from gcn_nmt.graphs.entity_text import EntityText, Mention, MentionRelation
from gcn_nmt.graphs.instance import Entity

_SUFFIX = ".ann"
_ENTITY_LINE = re.compile(r"(T\S+)\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)", re.DOTALL)
_RELATION_LINE = re.compile(r"R\S+\t(\S+) [^\s:]+:(\S+) [^\s:]+:(\S+)")
_EQUIVALENCE_LINE = re.compile(r"\*\t(\S+)((?: \S+){2,100})")
_IGNORED_LINE = re.compile(r"[EAMN#]\S*\t")


def is_brat_path(path: Path) -> bool:
    """Return whether `path` is a `*.ann` file, or a directory that contains one."""
    return path.suffix == _SUFFIX or any(path.glob(f"*{_SUFFIX}"))


def read_brat(path: Path) -> Iterator[EntityText]:
    """Yield the document of the `*.ann` file `path`, or of each in the directory `path`."""
    return map(_read_document, _list_annotation_files(path))


def list_brat_files(path: Path) -> list[Path]:
    """Return the files that `read_brat` reads."""
    annotation_paths = _list_annotation_files(path)
    return annotation_paths + [file_path.with_suffix(".txt") for file_path in annotation_paths]


def _list_annotation_files(path: Path) -> list[Path]:
    return sorted(path.glob(f"*{_SUFFIX}")) if path.is_dir() else [path]


def _read_document(path: Path) -> EntityText:
    lines = list(read_nonblank_lines(path))
    entity_lines = [(number, line) for number, line in lines if line.startswith("T")]
    text = _read_text(path.with_suffix(".txt"))
    try:
        mentions = _parse_entities(entity_lines, text, path)
    except InputError:
        # An editor may have added a byte order mark or CRLF after the offsets were counted.
        text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        mentions = _parse_entities(entity_lines, text, path)
    relations = []
    for line_number, line in lines:
        if not line.startswith("T") and not _IGNORED_LINE.match(line):
            with add_error_location(path, line_number):
                relations += _parse_relations(line, mentions)
    text = text.replace("\ufeff", " ")
    return EntityText(path.stem, text, tuple(sorted(mentions.values())), tuple(relations))


def _read_text(path: Path) -> str:
    """Return the text of `path` with its line ends unchanged, since the offsets count them."""
    if path.stat().st_size > MAX_RECORD_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_RECORD_BYTES:,} bytes; split it")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8; save the file as UTF-8 text") from None


def _parse_entities(lines: list[tuple[int, str]], text: str, path: Path) -> dict[str, Mention]:
    """Return the mention of each of the `T` `lines` of `path`, by its id."""
    mentions = {}
    for line_number, line in lines:
        with add_error_location(path, line_number):
            match = _ENTITY_LINE.fullmatch(line)
            if match is None:
                raise InputError("expected an entity like T1<TAB>Person 0 3<TAB>Ana")
            entity_id, entity_type, offsets, name = match.groups()
            spans = [tuple(map(int, fragment.split())) for fragment in offsets.split(";")]
            actual_name = " ".join(text[start:end] for start, end in spans)
            if actual_name.split() != name.split():
                raise InputError(
                    f"the entity {name!r} has the offsets of {actual_name[:100]!r} in "
                    f"{path.stem}.txt; expected the text that was annotated"
                )
            entity = Entity(min(spans)[0], max(end for _, end in spans), entity_type)
            mentions[entity_id] = build_mention(entity, text)
    return mentions


def _parse_relations(line: str, mentions: Mapping[str, Mention]) -> list[MentionRelation]:
    """Return the relations of `line`. An equivalence has one for each ordered pair."""
    if match := _RELATION_LINE.fullmatch(line):
        id_pairs = [(match[2], match[3])]
    elif match := _EQUIVALENCE_LINE.fullmatch(line):
        id_pairs = list(permutations(match[2].split(), 2))
    else:
        raise InputError("expected a relation like R1<TAB>Knows Arg1:T1 Arg2:T2")
    relations = []
    for head_id, tail_id in id_pairs:
        if head_id.startswith("E") or tail_id.startswith("E"):  # a relation between events
            continue
        for entity_id in (head_id, tail_id):
            if entity_id not in mentions:
                raise InputError(
                    f"the relation has the argument {entity_id}, which no line defines"
                )
        relations.append(MentionRelation(mentions[head_id], mentions[tail_id], match[1]))
    return relations
