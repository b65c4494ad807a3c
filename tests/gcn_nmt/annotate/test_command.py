"""`gcn-nmt annotate`: its output file, and what it keeps of its input."""

import gzip
import json
import unicodedata

import pytest
from udtools.validator import Validator

from gcn_nmt.formats.sentences import read_sentences

CONLLU = """\
# newdoc id = doc
# sent_id = doc-s42
# text = Ana can't swim.
# translator = Eva
1 Ana _ _ NNP _ 0 root 0:root Entity=PER
2-3 can't _ _ _ _ _ _ _ Note=contracted
2 ca _ _ MD _ 1 dep 1:dep _
3 n't _ _ RB _ 1 dep 1:dep _
3.1 be _ _ _ _ _ _ 1:dep _
4 swim _ _ VB _ 1 dep 1:dep SpaceAfter=No
5 . _ _ . _ 1 dep 1:dep _

"""


def write_conllu(path, text=CONLLU):
    lines = [line if line.startswith("#") else line.replace(" ", "\t") for line in text.split("\n")]
    path.write_text("\n".join(lines))
    return path


def parse_rows(text):
    rows = [line.split("\t") for line in text.splitlines() if "\t" in line]
    return {row[0]: row for row in rows}


def assert_valid_conllu(path):
    state = Validator(lang="en", level=2, output=None).validate_files([str(path)])
    assert state.passed(), str(state)


@pytest.fixture
def text_path(tmp_path):
    path = tmp_path / "text"
    path.write_text("He left. She stayed.\n")
    return path


def test_annotate_keeps_conllu_metadata_and_drops_the_old_enhanced_graph(gcn_nmt, tmp_path):
    output_path = tmp_path / "out.conllu"
    gcn_nmt("annotate", write_conllu(tmp_path / "in.conllu"), "-o", output_path)
    actual = output_path.read_text()
    assert actual.splitlines()[:4] == CONLLU.splitlines()[:4]
    rows = parse_rows(actual)
    assert list(rows) == ["1", "2-3", "2", "3", "4", "5"]
    assert rows["1"][4:] == ["NNP", "_", "4", "nsubj", "_", "Entity=PER"]
    assert rows["2-3"][9] == "Note=contracted"
    assert {row[8] for row in rows.values()} == {"_"}
    assert_valid_conllu(output_path)


def test_annotate_keeps_the_enhanced_graph_of_a_tree_that_it_keeps(gcn_nmt, tmp_path):
    rows = parse_rows(
        gcn_nmt("annotate", write_conllu(tmp_path / "in.conllu"), "--parser=none").out
    )
    assert rows["1"][6:9] == ["0", "root", "0:root"]
    assert "3.1" in rows
    assert rows["4"][9].startswith("Frame=swim")


def test_annotate_keeps_metadata_with_a_file_of_parses(gcn_nmt, tmp_path):
    input_path = write_conllu(tmp_path / "in.conllu")
    (tmp_path / "text").write_text("Ana can't swim.")
    gcn_nmt("annotate", tmp_path / "text", "-o", tmp_path / "parses.jsonl")
    actual = gcn_nmt("annotate", input_path, "--parser", tmp_path / "parses.jsonl").out
    assert actual == gcn_nmt("annotate", input_path).out


def test_annotate_keeps_the_json_keys_of_a_record_that_is_parsed_in_chunks(gcn_nmt, tmp_path):
    record = {"id": "doc7", "words": "He left .".split() * 100, "source": {"page": 3}}
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    actual = json.loads(gcn_nmt("annotate", tmp_path / "in.jsonl", "--format=jsonl").out)
    assert {key: actual[key] for key in record} == record
    assert len(actual["graphs"]["syn"]) == 300


@pytest.mark.parametrize("flags", [[], ["--pretokenized"], ["--split-sentences"]])
def test_annotate_writes_valid_conllu_for_unnormalized_text(gcn_nmt, text_path, tmp_path, flags):
    text = "Zoë left the café . We stayed .\nＨｅ ｄｉｄｎ＇ｔ ｇｏ．\n"
    text_path.write_text(unicodedata.normalize("NFD", text))
    gcn_nmt("annotate", text_path, *flags, "-o", tmp_path / "out.conllu")
    assert_valid_conllu(tmp_path / "out.conllu")


def test_annotate_writes_one_record_per_sentence(gcn_nmt, text_path):
    lines = gcn_nmt("annotate", text_path, "--split-sentences").out.splitlines()
    actual = [line for line in lines if line.startswith(("# newpar", "# sent_id", "# text"))]
    assert actual == [
        "# newpar",
        "# sent_id = 1",
        "# text = He left.",
        "# sent_id = 2",
        "# text = She stayed.",
    ]


@pytest.mark.parametrize(
    ("name", "flags", "expected_format"),
    [
        ("out.jsonl", [], "jsonl"),
        ("out.JSONL.gz", [], "jsonl"),
        ("out.conllu.gz", [], "conllu"),
        ("out.conll09", [], "conll2009"),
        ("out.txt", [], "conllu"),
        ("out.txt", ["--format=jsonl"], "jsonl"),
        ("out.conllu", ["--format=propositions"], "propositions"),
    ],
)
def test_annotate_writes_the_format_that_the_name_states(
    gcn_nmt, text_path, tmp_path, name, flags, expected_format
):
    gcn_nmt("annotate", text_path, *flags, "-o", tmp_path / name)
    content = (tmp_path / name).read_bytes()
    actual = gzip.decompress(content) if name.endswith(".gz") else content
    assert actual.decode() == gcn_nmt("annotate", text_path, "--format", expected_format).out


@pytest.mark.parametrize(
    ("name", "flags", "expected_message"),
    [
        ("out.jsonl.gz", ["--format=conllu"], "names the format jsonl, but --format is conllu"),
        ("out.conllu", ["--format=conll2009"], "names the format conllu"),
        ("out.xlsx", [], "is named *.xlsx, but the output is CoNLL-U"),
        ("out.docx", [], "is named *.docx, but the output is CoNLL-U"),
        ("out.conllu", ["--split-sentences", "--srl={}.json"], "split the text first"),
    ],
)
def test_annotate_refuses_contradictory_options(
    gcn_nmt, text_path, tmp_path, name, flags, expected_message
):
    result = gcn_nmt("annotate", text_path, *flags, "-o", tmp_path / name, succeeds=False)
    assert expected_message in result.err
    assert list(tmp_path.iterdir()) == [text_path]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("text.gz", []),
        ("model.pt", ["--parser=model.pt"]),
        ("model.pt", ["--srl=other.pt:model.pt"]),
        ("text.conllu", ["--parser={}.conllu"]),
    ],
)
def test_annotate_refuses_to_overwrite_an_input(gcn_nmt, monkeypatch, tmp_path, name, flags):
    monkeypatch.chdir(tmp_path)
    content = gzip.compress(b"He left.\n")
    for input_name in ("text.gz", name):
        (tmp_path / input_name).write_bytes(content)
    result = gcn_nmt("annotate", "text.gz", *flags, "-o", name, succeeds=False)
    assert "is the same file as the input" in result.err
    assert (tmp_path / name).read_bytes() == content


def test_annotate_keeps_the_characters_of_words_in_json_lines(gcn_nmt, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"words": ["cafe\u0301"]}))
    gcn_nmt("annotate", tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl")
    assert next(read_sentences(tmp_path / "out.jsonl")).words == ("cafe\u0301",)
