import pytest

from gcn_nmt import InputError
from gcn_nmt.formats.vectors import read_vectors

GLOVE_ROWS = "the 1 2\n. . . 3 4\nrare 5 6\ncat 7 8e0\ncat 9 9\n"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(GLOVE_ROWS, id="GloVe"),
        pytest.param("5 2\n" + GLOVE_ROWS.replace("\n", " \n"), id="word2vec and fastText"),
        pytest.param(GLOVE_ROWS.replace(" ", "\t"), id="tabs"),
    ],
)
def test_read_vectors_gives_frequent_and_requested_words(save_file, text):
    vectors = read_vectors(save_file(text), {"cat"}, 2)
    actual = {word: vector.tolist() for word, vector in vectors.items()}
    assert actual == {"the": [1, 2], ". . .": [3, 4], "cat": [7, 8]}


def test_read_vectors_keeps_words_of_unicode_whitespace(save_file):
    vectors = read_vectors(save_file("2 1\n\x85 1 \na\xa0b 2 \n"), (), 2)
    assert list(vectors) == ["\x85", "a\xa0b"]


def test_read_vectors_skips_a_word_truncated_inside_a_character(save_file, caplog):
    vectors = read_vectors(save_file(b"2 1\ngr\xc3 1\ncat 2\n"), (), 2)
    assert list(vectors) == ["cat"]
    assert "skipped 1 words" in caplog.text


@pytest.mark.parametrize("row", ["cat 7", "cat 7 8 9", "cat 7 nan", "cat x y", "cat 0,5 1,5"])
def test_read_vectors_names_the_line_of_an_invalid_row(save_file, row):
    with pytest.raises(InputError, match=r"file:2: .*2 finite values"):
        read_vectors(save_file(f"the 1 2\n{row}\n"), {"cat"}, 2)


def test_read_vectors_checks_the_dimension_of_the_header(save_file):
    with pytest.raises(InputError, match=r"file:2: .*3 finite values"):
        read_vectors(save_file("1 3\nthe 1 2\n"), (), 2)


def test_read_vectors_refuses_a_binary_model_by_name(save_file):
    with pytest.raises(InputError, match="convert the binary model"):
        read_vectors(save_file(b"1 1\nthe \x00\x00\x80?\n", "vectors.bin.gz"), (), 2)
