"""PENMAN notation, as in AMR corpora. Each graph follows its sentence in `# ::tok` or `# ::snt`.

Each variable and each constant becomes an extra node, which a marker such as `~e.3` aligns to the
word at that index. The roles become the arcs of the graph `amr`, with `:ARG0-of` reversed.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import penman
from penman.exceptions import DecodeError, PenmanError
from penman.models import amr
from penman.surface import alignments

from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.raw_text import split_words
from gcn_nmt.graphs.metadata import NO_METADATA, Metadata
from gcn_nmt.graphs.sentence import ROOT, Arc, Node, Sentence

AMR = "amr"
"""The name of the graph."""
_TOP_LABEL = "top"
_MAX_BLOCK_CHARACTERS = 1_000_000
# penman stops without an error at a stray token, so a block is complete only if this is parsed too.
_SENTINEL_GRAPH = "(end)"


def parse_sentences(lines: Iterable[str], path: Path) -> Iterator[tuple[int, Sentence]]:
    """Yield each sentence in the `lines` of `path`, after the number of its block's first line."""
    for line_number, block in _split_blocks(lines, path):
        with add_error_location(path, line_number):
            sentences = list(map(_convert_graph, _parse_block(block, line_number)))
        yield from ((line_number, sentence) for sentence in sentences)


def _split_blocks(lines: Iterable[str], path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of the first line of each run of nonblank lines, and those lines."""
    for is_blank, group in groupby(enumerate(lines, 1), lambda item: not item[1].strip()):
        block = []
        character_count = 0
        for line_number, line in () if is_blank else group:
            if "\r" in line.strip():
                raise InputError(f"{path}:{line_number}: a line ends in CR alone; save it with LF")
            block.append(line)
            character_count += len(line)
            if character_count > _MAX_BLOCK_CHARACTERS:
                raise InputError(
                    f"{path}:{line_number}: over {_MAX_BLOCK_CHARACTERS:,} characters without a "
                    "blank line; put one after each PENMAN graph"
                )
        if block:
            yield line_number - len(block) + 1, block


def _parse_block(block: list[str], line_number: int) -> list[Any]:
    """Return the `penman.Graph`s of `block`, which starts at `line_number`. A header has none."""
    try:
        trees = list(penman.iterparse([*block, _SENTINEL_GRAPH]))
        if not trees or trees[-1].node != penman.parse(_SENTINEL_GRAPH).node:
            raise InputError("not valid PENMAN: found text outside a graph; check the parentheses")
        if trees.pop().metadata.keys() & {"snt", "tok"}:
            raise InputError("a sentence has no graph; put it directly below the comments")
        return [penman.interpret(tree, amr.model) for tree in trees]
    except DecodeError as error:
        if error.lineno > len(block):
            raise InputError("not valid PENMAN: the graph ends early; add the missing )") from None
        error_line_number = line_number + error.lineno - 1
        raise InputError(f"not valid PENMAN in line {error_line_number}: {error.message}") from None
    except (PenmanError, RecursionError):
        raise InputError("the graph is nested too deeply, or has an invalid alignment") from None


def _convert_graph(graph: Any) -> Sentence:
    markers = {triple: marker.indices for triple, marker in alignments(graph).items()}
    sentence = _read_sentence(graph.metadata, has_alignments=bool(markers))
    word_count = len(sentence.words)
    nodes: list[Node] = []
    node_indices: dict[str, int] = {}
    for triple in graph.instances():
        variable, _, concept = triple
        if concept is None or variable in node_indices:
            raise InputError(
                f"the variable {variable!r} needs exactly one concept, as in (d / dog)"
            )
        node_indices[variable] = word_count + len(nodes)
        nodes.append(Node(_unquote(concept), markers.get(triple, ())))

    arcs = [Arc(ROOT, node_indices[graph.top], _TOP_LABEL)]
    for triple in graph.triples:
        source, role, target = triple
        if role == ":instance":
            continue
        if target is None:
            raise InputError(f"the role {role} of {source!r} has no target; add one")
        dependent = node_indices.get(target)
        if dependent is None:  # each occurrence of a constant is a node
            dependent = word_count + len(nodes)
            nodes.append(Node(_unquote(target), markers.get(triple, ())))
        arcs.append(Arc(node_indices[source], dependent, role.removeprefix(":")))
    metadata = Metadata(graph.metadata["id"]) if "id" in graph.metadata else NO_METADATA
    return Sentence(sentence.words, {AMR: tuple(arcs)}, {}, sentence.text, metadata, tuple(nodes))


def _read_sentence(comments: dict[str, str], has_alignments: bool) -> Sentence:
    """Return the words of `::tok`, or else of `::snt`, whose spaces any alignments refer to."""
    text = comments.get("snt") or comments.get("tok")
    if not text:
        raise InputError("a graph has no sentence; put a line `# ::snt TEXT` above it")
    tokens = comments.get("tok")
    words = split_words(tokens or text, pretokenized=has_alignments or bool(tokens)).words
    return Sentence(words, text=text)


def _unquote(label: str) -> str:
    return label.strip('"') or label
