"""What all commands share: help, input formats and output files."""

import bz2
import gzip
import json
import lzma
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from gcn_nmt import InputError
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt_cli.main import build_parser
from gcn_nmt_cli.streams import open_output

MODELS = Path(__file__).parents[1] / "fixtures" / "release_0_5_0" / "models"
TRANSLATION_MODEL = MODELS / "gcn_birnn" / "checkpoint_last.pt"
RELATION_MODEL = MODELS / "vectors" / "checkpoint_last.pt"
UNUSUAL_LINES = [
    "I don't know.",
    "",
    "<s> </s> <pad> <unk> _ #",
    "a\tb\rc\u2028d 😀 猫",
    "Good morning",
]
CONLLU_SENTENCE = "1\tHi\t_\t_\t_\t_\t0\troot\t_\t_\n"


def iterate_parsers(parser):
    """Yield `parser` and the parsers of all its subcommands."""
    yield parser
    if parser._subparsers:
        for action in parser._subparsers._group_actions:
            for subparser in action.choices.values():
                yield from iterate_parsers(subparser)


def write_text_then_fail(path, text):
    with open_output(path, [], keep_partial=True) as file:
        file.write(text)
        raise InputError("bad line")


def test_version_needs_no_command(run):
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", run("gcn-nmt", "--version").stdout)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_help_imports_neither_torch_nor_numpy(run):
    code = "from gcn_nmt_cli.main import main; main(['--help'])"
    process = run("python", "-X", "importtime", "-c", code)
    imported_modules = set(re.findall(r"\| +(\w+)$", process.stderr, re.MULTILINE))
    assert "prepare" in process.stdout
    assert "argparse" in imported_modules
    assert imported_modules.isdisjoint({"torch", "numpy"})


def test_help_examples_parse():
    root_parser = build_parser()
    for parser in iterate_parsers(root_parser):
        example = re.search(r"example:.*gcn-nmt ([^)\n]*)", parser.format_help(), re.DOTALL)[1]
        assert f"gcn-nmt {example}".startswith(parser.prog)
        assert root_parser.parse_args(shlex.split(example)).run


def test_plugin_dir_prints_the_package_directory(gcn_nmt):
    directory = Path(gcn_nmt("plugin-dir").out.strip())
    assert directory.name == "fairseq_plugins"
    assert (directory / "__init__.py").is_file()


def test_missing_input_is_named(gcn_nmt, tmp_path):
    assert "absent" in gcn_nmt("annotate", tmp_path / "absent", succeeds=False).err


def test_annotate_writes_one_valid_conllu_record_per_line(run, tmp_path):
    compressed_input = gzip.compress("\n".join(UNUSUAL_LINES).encode())
    output_path = tmp_path / "out.conllu"
    output_path.write_bytes(run("gcn-nmt", "annotate", input=compressed_input).stdout.encode())
    run("udvalidate", "--lang", "en", "--level", "2", output_path)
    actual = ["".join(sentence.words) for sentence in read_sentences(output_path)]
    expected = ["".join(line.split()) for line in UNUSUAL_LINES]
    assert actual == expected


@pytest.mark.parametrize("file_format", ["conllu", "jsonl"])
def test_annotated_input_is_not_read_as_text(gcn_nmt, piped, tmp_path, file_format):
    input_path = tmp_path / "text"
    input_path.write_text("A dog runs.\n")
    annotated = gcn_nmt("annotate", input_path, "--format", file_format).out
    input_path.write_text(annotated)
    assert gcn_nmt("annotate", input_path, "--format", file_format).out == annotated

    refusal = gcn_nmt("annotate", piped(annotated), succeeds=False)
    assert refusal.out == ""
    assert f"--source-format {file_format}" in refusal.err
    flags = ["--format", file_format, "--source-format"]
    assert gcn_nmt("annotate", piped(annotated), *flags, file_format).out == annotated
    assert gcn_nmt("annotate", piped(annotated), *flags, "text").out != annotated


def test_conllu_with_a_header_row_is_not_read_as_text(gcn_nmt, tmp_path):
    header = "ID\tFORM\tLEMMA\tUPOS\tXPOS\tFEATS\tHEAD\tDEPREL\tDEPS\tMISC\n"
    input_path = tmp_path / "table.txt"
    input_path.write_text(header + CONLLU_SENTENCE)
    stderr = gcn_nmt("annotate", input_path, succeeds=False).err
    assert "table.txt:2: found annotated sentences (conllu) below other text" in stderr


def test_pretokenized_words_are_kept(gcn_nmt, tmp_path):
    (tmp_path / "text").write_text("don't 1\xa0000\tx.\n", encoding="utf-8")
    gcn_nmt("annotate", tmp_path / "text", "--pretokenized", "-o", tmp_path / "out.conllu")
    record = json.loads(gcn_nmt("annotate", tmp_path / "out.conllu", "--format", "jsonl").out)
    assert record["words"] == ["don't", "1\xa0000", "x."]


def test_invalid_input_keeps_the_existing_output(gcn_nmt, tmp_path):
    (tmp_path / "text").write_bytes(b"fine\n" + b"!?x " * 6000)
    (tmp_path / "out").write_text("earlier")
    stderr = gcn_nmt("annotate", tmp_path / "text", "-o", tmp_path / "out", succeeds=False).err
    assert "text:2: 12,000 words, and the limit is 10,000" in stderr
    assert (tmp_path / "out").read_text() == "earlier"
    assert not list(tmp_path.glob("*.unfinished"))


def test_output_keeps_symbolic_link_and_permissions(gcn_nmt, tmp_path):
    input_path = tmp_path / "text"
    input_path.write_text("Good morning")
    private_path = tmp_path / "private"
    private_path.touch(0o600)
    (tmp_path / "link").symlink_to(private_path)
    gcn_nmt("annotate", input_path, "-o", tmp_path / "link")
    assert private_path.read_text() == gcn_nmt("annotate", input_path, "-o", "/dev/stdout").out
    assert private_path.stat().st_mode & 0o777 == 0o600
    assert (
        "by role" in gcn_nmt("score", "roles", "--gold", private_path, "--pred", private_path).out
    )


@pytest.mark.parametrize("stdout_name", ["/dev/stdout", "/dev/fd/1"])
def test_output_appends_to_standard_output_by_name(run, tmp_path, stdout_name):
    log_path = tmp_path / "log"
    log_path.write_text("earlier\n")
    input_path = tmp_path / "text.conllu"
    input_path.write_text(CONLLU_SENTENCE)
    run("bash", "-c", 'gcn-nmt show "$0" -o "$1" >>"$2"', input_path, stdout_name, log_path)
    assert log_path.read_text().startswith("earlier\n<!")


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".xz", lzma), (".bz2", bz2)])
def test_open_output_compresses_by_suffix(tmp_path, suffix, codec):
    path = tmp_path / f"out.de{suffix}"
    with open_output(path, []) as file:
        file.write("schön\n")
    assert codec.decompress(path.read_bytes()) == "schön\n".encode()


def test_open_output_keeps_partial_text_without_replacing_a_file(tmp_path):
    path = tmp_path / "out.de"
    expected = {"out.de": "first", "out.partial1.de": "second", "out.partial2.de": "third"}
    for name, text in expected.items():
        with pytest.raises(InputError, match=f"bad line .*{name}"):
            write_text_then_fail(path, text)
    with pytest.raises(InputError, match=r"^bad line$"):
        write_text_then_fail(path, "")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == expected


@pytest.mark.parametrize("command", ["translate", "extract", "show"])
@pytest.mark.parametrize(
    "output_name", ["input", "./hard_link", "second.pt", "parser.pt", "srl.pt"]
)
def test_output_that_is_an_input_is_refused(gcn_nmt, tmp_path, monkeypatch, command, output_name):
    monkeypatch.chdir(tmp_path)
    # The files are not valid, so a command that read one first would print another error.
    for name in ("input", "first.pt", "second.pt", "parser.pt", "srl.pt"):
        Path(name).write_text("original")
    Path("hard_link").hardlink_to("input")
    flags = ["--path=first.pt:second.pt", "--parser=parser.pt", "--srl=srl.pt", "-o", output_name]
    assert "is the same file as" in gcn_nmt(command, "input", *flags, succeeds=False).err
    assert Path(output_name).read_text() == "original"


@pytest.mark.parametrize("redirection", ['-o "$1" <"$1"', '"$1" >>"$1"'])
def test_output_that_is_a_redirected_input_is_refused(run, tmp_path, redirection):
    input_path = tmp_path / "input.en"
    input_path.write_text("A dog runs.\n")
    script = f'gcn-nmt translate --path "$0" {redirection}'
    process = run("bash", "-c", script, TRANSLATION_MODEL, input_path, succeeds=False)
    assert "is the same file as" in process.stderr
    assert input_path.read_text() == "A dog runs.\n"


def test_export_refuses_to_replace_its_input(gcn_nmt, tmp_path):
    path = shutil.copy(TRANSLATION_MODEL, tmp_path)
    assert "is the same file as" in gcn_nmt("export", path, "-o", path, succeeds=False).err


@pytest.mark.parametrize(
    ("arguments", "output_name"),
    [
        (["show"], "dog.jpg"),
        (["show"], "dog.EPS.gz"),
        (["show", "--format=svg"], "dog.html"),
        (["show", "--format=html"], "dog.svg"),
        (["translate", "--path", TRANSLATION_MODEL], "news.jsonl"),
        (["extract", "--path", RELATION_MODEL], "relations.csv"),
    ],
)
def test_output_named_as_another_format_is_refused(gcn_nmt, tmp_path, arguments, output_name):
    output_path = tmp_path / output_name
    stderr = gcn_nmt(*arguments, "-o", output_path, succeeds=False).err
    assert "but the output is" in stderr
    assert not output_path.exists()


def test_translate_writes_a_markdown_file(gcn_nmt, tmp_path):
    (tmp_path / "notes.md").write_text("A dog runs.\n\nA cat sits.\n")
    output_path = tmp_path / "notes.de.md"
    gcn_nmt("translate", "--path", TRANSLATION_MODEL, tmp_path / "notes.md", "-o", output_path)
    assert output_path.read_text().count("\n") == 3


def test_annotate_writes_lines_before_invalid_line(gcn_nmt, tmp_path):
    path = tmp_path / "input.txt"
    path.write_bytes(b"He left.\n\xff\n")
    captured = gcn_nmt("annotate", path, succeeds=False)
    assert "# text = He left." in captured.out
    assert "input.txt:2" in captured.err
