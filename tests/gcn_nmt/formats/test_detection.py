import csv
import io
from pathlib import Path

import pytest

from gcn_nmt import InputError
from gcn_nmt.formats.bitext import is_bitext, read_bitext
from gcn_nmt.formats.detection import get_format_from_name, guess_format
from gcn_nmt.formats.raw_text import read_raw_lines
from gcn_nmt.formats.sentences import read_sentences

PAIRS = [
    ("A dog runs.", "Ein Hund rennt."),
    ("Yes, it does.", "Ja, das tut er."),
    ('Ana said "no".', 'Ana sagte "nein".'),
]
CONLL_ROWS = ["1 Ana Ana PROPN _ _ 2 nsubj _ _".split(), "2 left leave VERB _ _ 0 root _ _".split()]
PLAIN_BITEXT = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


def format_table(rows, delimiter="\t", quoting=csv.QUOTE_MINIMAL):
    """Return `rows` as a spreadsheet saves them."""
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a.conllu.xz", "conllu"),
        ("a.JSONL.bz2", "jsonl"),
        ("a.conll09", "conll2009"),
        ("a", "text"),
    ],
)
def test_get_format_from_name_ignores_compression(name, expected):
    assert get_format_from_name(Path(name)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# note\n\n" + format_table(CONLL_ROWS), "conllu"),
        ("# global.columns = FORM UPOS\nGo\tVERB\n", "conllu"),
        ('{"id": 1, "words": ["Go"]}\n', "jsonl"),
        ("# 1 hit\nGo home.\n", "text"),
    ],
)
def test_guess_format_reads_the_first_lines(save_file, text, expected):
    assert guess_format(save_file(text, "file.txt")) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN_BITEXT, "tab-separated table"),
        ("My corpus\n\n" + PLAIN_BITEXT, "tab-separated table"),
        (PLAIN_BITEXT + "No translation.\n" + PLAIN_BITEXT, "tab-separated table"),
        (format_table(PAIRS, ","), "comma-separated table"),
        (format_table(PAIRS, ",", csv.QUOTE_ALL), "comma-separated table"),
        (format_table([("My corpus", ""), *PAIRS], ";"), "semicolon-separated table"),
        (PLAIN_BITEXT.replace("\t", " ||| "), "bar-separated table"),
        ('{"id": "doc7", "text": "He left."}\n', ":1: found JSON"),
        ('[\n {\n  "text": "He left."\n }\n]\n', ":1: found JSON"),
        (format_table(CONLL_ROWS, ","), ":1: found a comma-separated CoNLL row"),
        (format_table(CONLL_ROWS, ";", csv.QUOTE_ALL), "semicolon-separated CoNLL row"),
        (format_table(CONLL_ROWS, " "), "space-separated CoNLL row"),
        ("My treebank\n" + format_table(CONLL_ROWS), ":2: .*remove the title"),
    ],
)
def test_read_raw_lines_refuses_a_table_unless_text_is_specified(save_file, piped, text, message):
    path = save_file(text, "file.txt")
    with pytest.raises(InputError, match=message):
        next(read_raw_lines(path, is_format_guessed=True))
    with pytest.raises(InputError, match=message):
        list(read_raw_lines(piped(text), is_format_guessed=True))
    assert len(list(read_raw_lines(path, is_format_guessed=False))) == text.count("\n")


@pytest.mark.parametrize(
    "lines",
    [
        ["Yes, it does.", "No, it does not.", "Well, maybe."],
        ["It rose; we sold.", "It fell; we bought."],
        ['"Go," she said.', '"No," he said.'],
        ["It costs 1,200 euros.", "It costs 3,400 euros."],
        ["Er stieg um 2,1 Prozent.", "3,6 Prozent fehlen."],
        ["it &apos;s late", "he &apos;s here"],
        ["他走了,她留下了。", "天黑了,我们回家。"],
        ["A TAB\tinside.", "None here.", "Nor here."],
        ["One\tline."],
        ["[Applause]", "{name} left."],
        ["Home | News", "Home | Sports"],
        ["1.\tOpen the door.", "2.\tGo in.", "(a)\tSit down.", "iv.\tWait."],
        ["You need:", "•\ta pen", "•\ta ruler", "-\tpaper"],
        ["1, 2, 3, 4, 5, 6, 7, 8, 9, 10, go!"],
    ],
)
def test_read_raw_lines_accepts_prose_with_delimiters(save_file, lines):
    path = save_file("\n".join(lines), "file.txt")
    assert list(read_raw_lines(path, is_format_guessed=True)) == lines
    assert not is_bitext(path)


def test_read_raw_lines_refuses_a_csv_file_of_one_column(save_file):
    path = save_file('text\n"Yes, it does."\n', "file.csv")
    with pytest.raises(InputError, match="comma-separated table"):
        next(read_raw_lines(path, is_format_guessed=True))


def test_read_raw_lines_yields_the_lines_before_an_invalid_one(save_file):
    lines = read_raw_lines(save_file(b"First.\nSecond.\n\xff\n"), is_format_guessed=True)
    assert [next(lines), next(lines)] == ["First.", "Second."]
    with pytest.raises(InputError, match="file:3: not UTF-8"):
        next(lines)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_table(CONLL_ROWS, ","), ":1: the row is comma-separated"),
        (format_table(CONLL_ROWS, "\t", csv.QUOTE_ALL), ":1: the line is quoted"),
        ("My treebank\n" + format_table(CONLL_ROWS), ":1: .*before a title"),
        (format_table(["ABCDEFGHIJ", *CONLL_ROWS]), ":1: .*header row"),
    ],
)
def test_read_sentences_names_how_a_table_was_saved(save_file, text, message):
    with pytest.raises(InputError, match=message):
        list(read_sentences(save_file(text, "file.conllu")))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN_BITEXT,
        PLAIN_BITEXT.replace("\n", "\t\r\n"),
        "Source\tTarget\n" + PLAIN_BITEXT,
        PLAIN_BITEXT + "\n\t\n",
        format_table(PAIRS),
        format_table(PAIRS, quoting=csv.QUOTE_ALL),
        format_table([("de", "en"), *[pair[::-1] for pair in PAIRS]]),
    ],
)
def test_read_bitext_gives_the_pairs_however_they_were_saved(save_file, text):
    path = save_file(text)
    assert is_bitext(path)
    assert list(read_bitext(path, ("en", "de"))) == PAIRS


def test_read_bitext_keeps_empty_sides_and_literal_quotes(save_file):
    path = save_file('"Go."\t"Geh."\n\nOnly source\t\n"No," he said.\tNein.\n')
    expected = [('"Go."', '"Geh."'), ("", ""), ("Only source", ""), ('"No," he said.', "Nein.")]
    assert list(read_bitext(path)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_table(PAIRS, ";"), ":1: the table is semicolon-separated"),
        ("My corpus\n" + PLAIN_BITEXT, ":1: the line has 1 .*title"),
        ("My corpus\t\n" + PLAIN_BITEXT, ":1: .*title row"),
        (PLAIN_BITEXT.replace("\n", "\r"), ":1: .*CR alone"),
        (PLAIN_BITEXT + "a\tb\tc\n", ":4: the line has 3"),
    ],
)
def test_read_bitext_refuses_other_tables(save_file, text, message):
    with pytest.raises(InputError, match=message):
        list(read_bitext(save_file(text)))
