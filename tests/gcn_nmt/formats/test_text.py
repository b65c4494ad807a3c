import bz2
import gzip
import lzma
import tracemalloc
from pathlib import Path

import pytest

from gcn_nmt import InputError
from gcn_nmt.formats.compression import open_text_output, strip_compression_suffix
from gcn_nmt.formats.text import read_text
from gcn_nmt.io.atomic_write import write_atomically

CLEAN_CONTENT = "Grüß dich\n\nzwei\n".encode()
GZIP_CONTENT = gzip.compress(CLEAN_CONTENT, mtime=0)
XZ_CONTENT = lzma.compress(CLEAN_CONTENT)
BZIP2_CONTENT = bz2.compress(CLEAN_CONTENT)


def test_read_text_ends_lines_only_at_lf(save_file):
    path = save_file("a\rb\nc\u2028d\ne\x85f\n")
    assert list(read_text(path)) == ["a\rb", "c\u2028d", "e\x85f"]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(CLEAN_CONTENT.replace(b"\n", b"\r\n"), id="crlf"),
        pytest.param(b"\xef\xbb\xbf" + CLEAN_CONTENT, id="byte order mark"),
        pytest.param(CLEAN_CONTENT[:-1], id="no final newline"),
        pytest.param(CLEAN_CONTENT.replace(b"\n", b" \t\n"), id="trailing whitespace"),
        pytest.param(GZIP_CONTENT, id="gzip"),
        pytest.param(XZ_CONTENT, id="xz"),
        pytest.param(BZIP2_CONTENT, id="bzip2"),
    ],
)
def test_read_text_gives_the_lines_of_the_clean_file(save_file, content):
    assert list(read_text(save_file(content))) == ["Grüß dich", "", "zwei"]


def test_read_text_accepts_text_that_starts_like_bzip2(save_file):
    assert list(read_text(save_file("BZh9 is a header\n"))) == ["BZh9 is a header"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("eins\nGrüß\n".encode("latin-1"), "file:2: not UTF-8"),
        ("eins\n".encode("utf-16"), "file:1: .*UTF-16"),
        (bytes(range(256)), "file:1: .*binary.*100,000 bytes"),
        (GZIP_CONTENT[:-9], "damaged gzip"),
        (XZ_CONTENT[:-9], "damaged xz"),
        (BZIP2_CONTENT[:20] + bytes(20), "damaged bzip2"),
    ],
)
def test_read_text_names_the_line_of_invalid_bytes(save_file, content, message):
    with pytest.raises(InputError, match=message):
        list(read_text(save_file(content)))


def test_read_text_refuses_a_huge_line_without_reading_it(save_file):
    path = save_file(b"short\n" + b"a " * 50_000_000)
    tracemalloc.start()
    with pytest.raises(InputError, match=r"file:2: .*limit of 100,000 bytes"):
        list(read_text(path))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 2_000_000


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.en.gz", "a.en"), ("d/a.conllu.XZ", "d/a.conllu"), ("a.bz2", "a"), ("a.en", "a.en")],
)
def test_strip_compression_suffix_keeps_the_rest_of_the_path(name, expected):
    assert strip_compression_suffix(Path(name)) == Path(expected)


@pytest.mark.parametrize(
    ("suffix", "decompress"),
    [("", bytes), (".gz", gzip.decompress), (".xz", lzma.decompress), (".bz2", bz2.decompress)],
)
def test_open_text_output_compresses_by_the_final_name(tmp_path, suffix, decompress):
    path = tmp_path / f"output.txt{suffix}"
    with write_atomically(path) as temporary_path, open_text_output(temporary_path, path) as file:
        file.write(CLEAN_CONTENT.decode())
    assert decompress(path.read_bytes()) == CLEAN_CONTENT
