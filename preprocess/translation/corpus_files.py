"""The files of a parallel corpus: two that share a prefix, or one two-column TSV bitext."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gcn_nmt.annotate.precomputed import AnnotationFiles
from gcn_nmt.errors import InputError, add_error_location
from gcn_nmt.formats.bitext import is_bitext, read_bitext
from gcn_nmt.formats.compression import COMPRESSION_SUFFIXES
from gcn_nmt.formats.detection import reject_tables
from gcn_nmt.formats.raw_text import Line, read_raw_lines, split_words
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.formats.text import read_text
from gcn_nmt.graphs.sentence import MAX_WORDS
from preprocess.translation.config import TranslationDataConfig


@dataclass(frozen=True)
class CorpusFiles:
    """The paths of one corpus. For a bitext, `source` and `target` are the same file."""

    source: Path
    target: Path
    annotations: AnnotationFiles
    config: TranslationDataConfig

    @classmethod
    def find(cls, prefix: Path, config: TranslationDataConfig) -> Self:
        """Find `PREFIX.SRC` and `PREFIX.TGT`, or else the bitext `PREFIX` or `PREFIX.tsv`."""
        source_suffix = config.source_lang
        if not config.is_raw_text:
            source_suffix += f".{config.source_format}"
        source = _find_side(prefix, source_suffix)
        target = _find_side(prefix, config.target_lang)
        if source is None and config.is_raw_text:
            bitext = prefix if is_bitext(prefix) else _find_file(prefix, [".tsv"])
            if bitext:
                source = target = bitext
            elif prefix.is_file():
                raise InputError(
                    f"{prefix} is not a bitext with a TAB between source and target; "
                    f"specify one, or the PREFIX of PREFIX.{source_suffix} and "
                    f"PREFIX.{config.target_lang}"
                )
        if source is None or target is None:
            missing_suffix = config.target_lang if source else source_suffix
            raise InputError(
                f"{prefix}.{missing_suffix} does not exist, with or without "
                f"{', '.join(COMPRESSION_SUFFIXES)}; check the prefix and the language"
            )
        return cls(source, target, AnnotationFiles.from_config(config.annotator, source), config)

    def list_paths(self) -> list[Path]:
        """Return every file that is read."""
        paths = [self.source, self.target, self.annotations.parses, self.annotations.roles]
        return [path for path in paths if path]

    def read_sources(self) -> Iterator[Line]:
        """Yield each source line or sentence, without the parses of `annotations`."""
        if self.source == self.target:
            return self._read_bitext_sources()
        if self.config.is_raw_text:
            return read_raw_lines(self.source, is_format_guessed=self.config.source_format is None)
        return read_sentences(self.source)

    def read_targets(self) -> Iterator[str]:
        """Yield each target line."""
        if self.source == self.target:
            return (target for _, target in read_bitext(self.target, self.config.languages))
        lines = read_text(self.target)
        return lines if self.config.source_format else reject_tables(lines, self.target)

    def _read_bitext_sources(self) -> Iterator[str]:
        for row_number, (source, _) in enumerate(
            read_bitext(self.source, self.config.languages), 1
        ):
            if len(source) > MAX_WORDS:  # it may exceed the word limit, which names no line
                with add_error_location(self.source, row_number):
                    split_words(source)
            yield source


def _find_side(prefix: Path, suffix: str) -> Path | None:
    """Find one side of a corpus. In WMT's SGML test sets, it may be the source or the reference."""
    endings = [f".{suffix}", f".{suffix}.sgm", f"-src.{suffix}.sgm", f"-ref.{suffix}.sgm"]
    return _find_file(prefix, endings)


def _find_file(prefix: Path, endings: Sequence[str]) -> Path | None:
    """Return the first file that is named `prefix`, an ending and any compression suffix."""
    for ending in endings:
        for compression_suffix in ("", *COMPRESSION_SUFFIXES):
            path = Path(f"{prefix}{ending}{compression_suffix}")
            if path.is_file():
                return path
    return None
