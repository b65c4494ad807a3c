import io

import pytest

from gcn_nmt.formats.sentences import read_sentences, write_sentences


@pytest.fixture(scope="module")
def save_file(tmp_path_factory):
    """Return a function that saves text or bytes under a name, and returns the path."""
    directory = tmp_path_factory.mktemp("formats")

    def save(content, name="file"):
        path = directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="module")
def parse_sentences(save_file):
    """Return a function that reads sentences from a text, as from a file with a given suffix."""

    def parse(text, suffix="conllu"):
        return list(read_sentences(save_file(text, f"file.{suffix}")))

    return parse


@pytest.fixture(scope="session")
def format_sentences():
    """Return a function that writes sentences to a string."""

    def format_as(sentences, format="conllu"):
        file = io.StringIO()
        write_sentences(sentences, file, format)
        return file.getvalue()

    return format_as
