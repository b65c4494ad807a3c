"""A command's input and output."""

import os
import select
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

from gcn_nmt.checkpoints.hub import MODEL_FILE_NAME
from gcn_nmt.errors import InputError
from gcn_nmt.formats.brat import is_brat_path, list_brat_files
from gcn_nmt.formats.compression import (
    get_format_suffix,
    open_text_output,
    strip_compression_suffix,
)
from gcn_nmt.formats.raw_text import Line
from gcn_nmt.formats.text import STANDARD_INPUT
from gcn_nmt.io.atomic_write import write_atomically
from gcn_nmt.io.overwrite_guard import require_distinct_output
from gcn_nmt.pipelines.reading import read_source

_IDLE_TIMEOUT_SECONDS = 0.02
_STDIN_DESCRIPTOR = 0
_STDOUT_DESCRIPTOR = 1
_MODEL_ARGUMENTS = ("path", "parser", "srl", "entities")
# These name a file format. Any other suffix, such as a language code, says nothing about it.
_FORMAT_SUFFIXES = """
    .bmp .eps .gif .jpeg .jpg .pdf .png .svg .svgz .tif .tiff .webp
    .conll .conll09 .conll2009 .conllu .conllup .json .jsonl .ndjson
    .csv .htm .html .md .tex .tmx .tsv .xliff .xml .yaml
    .doc .docx .ods .odt .parquet .pptx .rtf .xls .xlsx .7z .tar .tgz .zip .zst
""".split()


def add_file_arguments(parser: ArgumentParser, input_help: str) -> None:
    """Add the input file, whose content `input_help` describes, and `--output`."""
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        default=STANDARD_INPUT,
        help=f"{input_help} (default: standard input)",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        help="compressed if named *.gz, *.xz or *.bz2 (default: standard output)",
    )


def add_stream_arguments(parser: ArgumentParser) -> None:
    """Add the arguments that `read_input` reads, and `--output`."""
    add_file_arguments(
        parser, "text with one record per line, CoNLL-U, CoNLL-2009, JSON Lines or PENMAN"
    )
    parser.add_argument(
        "--source-format",
        choices=["text", "conllu", "conll2009", "jsonl", "penman"],
        help="default: detected from the file's name and first row; text for a pipe",
    )
    parser.add_argument("--pretokenized", action="store_true", help="split text at spaces only")


def read_input(args: Namespace) -> Iterator[Line]:
    """Return the records of `args.file`: strings for raw text, and sentences otherwise."""
    return read_source(args.file, args.source_format, args.pretokenized)


def split_on_idle[T](records: Iterator[T], path: Path) -> Iterator[Iterable[T]]:
    """Split `records` into groups that end where standard input has no more data.

    A pipeline reads ahead to fill its batches. If it is called once per group, a person or a
    program that waits for each result gets it without closing the input.

    Args:
        records: The records of `path`.
        path: `STANDARD_INPUT`, or a file, whose records form one group.
    """

    def is_readable() -> bool:
        if path != STANDARD_INPUT:
            return True
        readable_files, _, _ = select.select([sys.stdin], [], [], _IDLE_TIMEOUT_SECONDS)
        return bool(readable_files)

    def read_until_idle(first_record: T) -> Iterator[T]:
        yield first_record
        while is_readable():
            record = next(records, None)
            if record is None:
                return
            yield record

    return map(read_until_idle, records)


def list_input_paths(args: Namespace) -> list[Path]:
    """Return the input files, and the model files in those `_MODEL_ARGUMENTS` that `args` has.

    A name such as `builtin` becomes a path too, which does not exist.
    """
    input_file = getattr(args, "file", None)
    paths = [input_file] if input_file else []
    if input_file and is_brat_path(input_file):
        paths += list_brat_files(input_file)
    for argument in _MODEL_ARGUMENTS:
        value = getattr(args, argument, None) or ""
        if input_file:
            value = value.replace("{}", str(strip_compression_suffix(input_file)))
        names = [value, *value.split(":")]  # a single file name may contain a colon
        for name in filter(None, names):
            paths += [Path(name), Path(name, MODEL_FILE_NAME)]
    return paths


def require_output_suffix(
    path: Path | None, format_name: str, accepted_suffixes: Collection[str], flag: str = "-o"
) -> None:
    """Raise `InputError` if the suffix of `path` names a format that the command does not write.

    Args:
        path: The output file, or None for standard output.
        format_name: What the command writes, for the error message.
        accepted_suffixes: The suffixes of that format.
        flag: The option that names `path`.
    """
    suffix = get_format_suffix(path) if path else ""
    if suffix in _FORMAT_SUFFIXES and suffix not in accepted_suffixes:
        raise InputError(
            f"{flag} {path} is named *{suffix}, but the output is {format_name}; "
            "specify another suffix"
        )


def open_output(
    path: Path | None, inputs: Iterable[Path | None], flag: str = "-o", keep_partial: bool = False
) -> AbstractContextManager[TextIO]:
    """Return a context manager that opens `path` for text, compressed if its suffix says so.

    The call itself raises `InputError` if `path` is one of `inputs`, so call it before any work.
    A file is replaced atomically. As in a shell, a symbolic link is written through.

    Args:
        path: The output file. None or `-` is standard output.
        inputs: The files that the command reads, possibly with `STANDARD_INPUT` or None.
        flag: The option that names `path`, for error messages.
        keep_partial: Keep the text that was written before an `InputError`: in `path` if that is
            a new file, else in a new file beside it. The error message names the file.
    """
    input_paths = [input_path for input_path in inputs if input_path is not None]
    if path is None or path == STANDARD_INPUT:
        for input_path in input_paths:
            if input_path.is_file() and _is_open_as(input_path, _STDOUT_DESCRIPTOR):
                raise InputError(
                    f"standard output is the same file as the input {input_path}; "
                    "redirect it to another file"
                )
        return nullcontext(sys.stdout)
    require_distinct_output(path, input_paths, flag)
    if STANDARD_INPUT in input_paths and path.is_file() and _is_open_as(path, _STDIN_DESCRIPTOR):
        raise InputError(f"{flag} {path} is the same file as standard input; specify another file")
    if path.exists() and _is_open_as(path, _STDOUT_DESCRIPTOR):
        return nullcontext(sys.stdout)  # so that `-o /dev/stdout >> log` appends
    return _open_file(path, keep_partial)


def _is_open_as(path: Path, descriptor: int) -> bool:
    return os.path.samestat(path.stat(), os.fstat(descriptor))


@contextmanager
def _open_file(path: Path, keep_partial: bool) -> Iterator[TextIO]:
    target_path = path.resolve() if path.is_file() else path
    with write_atomically(target_path) as temporary_path:
        is_special_file = temporary_path == target_path
        has_partial_output = False
        try:
            with open_text_output(temporary_path, path) as file:
                try:
                    yield file
                except InputError:
                    has_partial_output = keep_partial and not is_special_file and _has_text(file)
                    raise
        except InputError as error:
            if not has_partial_output:
                raise
            partial_path = _find_unused_path(path)
            temporary_path.replace(partial_path)
            raise InputError(f"{error} (the results before it are in {partial_path})") from None


def _has_text(file: TextIO) -> bool:
    file.flush()
    return file.buffer.tell() > 0


def _find_unused_path(path: Path) -> Path:
    """Return `path` if it does not exist, else `STEM.partial1.SUFFIX` or a later number."""
    candidate = path
    number = 0
    while candidate.exists():
        number += 1
        candidate = path.with_name(f"{path.stem}.partial{number}{path.suffix}")
    return candidate
