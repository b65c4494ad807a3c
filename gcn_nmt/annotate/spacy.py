"""Any spaCy pipeline that has a parser. Its labels are its own, and need not be UD's."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gcn_nmt.annotate.component import TokenizingParser, compute_sha256, import_optional
from gcn_nmt.annotate.config import SPACY
from gcn_nmt.errors import InputError
from gcn_nmt.graphs.sentence import ROOT, SYNTAX, Arc, Sentence

_TOKEN_ATTRIBUTES = {"lemma": "lemma_", "upos": "pos_", "xpos": "tag_"}
_BATCH_SIZE = 64  # sentences


class SpacyParser(TokenizingParser):
    """Tokenizes, tags and parses with spaCy."""

    assigns = frozenset({SYNTAX, *_TOKEN_ATTRIBUTES})

    def __init__(self, name: str, language: str) -> None:
        """Load the package or directory `name`, or if it is empty, `language`'s small pipeline."""
        self._spacy = _import_spacy()
        self._name = name or get_default_pipeline_name(language)
        try:
            self._pipeline = self._spacy.load(self._name, exclude=["ner"])
        except (OSError, ValueError):
            raise _build_load_error(self._name) from None
        pipe_metadata = map(self._pipeline.get_pipe_meta, self._pipeline.pipe_names)
        if not any("token.dep" in metadata.assigns for metadata in pipe_metadata):
            raise InputError(
                f"{self._name} has no parser; specify a pipeline with one as --parser spacy:NAME"
            )

    def compute_fingerprint(self) -> dict[str, str]:
        paths = sorted(path for path in self._pipeline.path.rglob("*") if path.is_file())
        fingerprint = {"kind": SPACY, "sha256": compute_sha256(paths)}
        if is_installed_pipeline(self._name):
            fingerprint["name"] = self._name
        return fingerprint

    def tokenize(self, lines: Sequence[str]) -> list[Sentence]:
        sentences = []
        for line in lines:
            document = self._pipeline.make_doc(line)
            words = tuple(token.text for token in document if not token.is_space)
            sentences.append(Sentence(words, text=line))
        return sentences

    def find_sentence_starts(self, lines: Sequence[str]) -> list[list[int]]:
        starts_by_line = []
        for document in self._pipeline.pipe(lines, batch_size=_BATCH_SIZE):
            starts_by_line.append([sentence.start_char for sentence in document.sents])
        return starts_by_line

    def parse(self, sentences: Sequence[Sentence]) -> Iterator[Sentence]:
        unparsed_documents = map(self._build_document, sentences)
        documents = self._pipeline.pipe(unparsed_documents, batch_size=_BATCH_SIZE)
        for sentence, document in zip(sentences, documents, strict=True):
            if len(document) != len(sentence.words):
                raise InputError(
                    f"{self._name} merges or splits words; specify a pipeline that does not"
                )
            tree = []
            for token in document:
                head = ROOT if token.head == token else token.head.i
                tree.append(Arc(head, token.i, token.dep_))
            tags = {}
            for name, attribute in _TOKEN_ATTRIBUTES.items():
                tags[name] = tuple(getattr(token, attribute) or "_" for token in document)
            yield Sentence(sentence.words, {SYNTAX: tuple(tree)}, tags)

    def _build_document(self, sentence: Sentence) -> Any:
        """Return a `Doc` of the words of `sentence`, marked as one sentence to get one tree."""
        indices = range(len(sentence.words))
        joined_indices = sentence.joined
        spaces = [index not in joined_indices for index in indices[:-1]] + [False]
        sentence_starts = [index == 0 for index in indices]
        document = self._spacy.tokens.Doc(
            self._pipeline.vocab, list(sentence.words), spaces, sent_starts=sentence_starts
        )
        # The models read each token's norm, which the tokenizer sets: "not" for "n't".
        tokenized_document = self._pipeline.make_doc(document.text)
        tokens_by_offset = {token.idx: token for token in tokenized_document}
        for token in document:
            tokenized_token = tokens_by_offset.get(token.idx)
            if tokenized_token is not None and tokenized_token.text == token.text:
                token.norm_ = tokenized_token.norm_
        return document


def get_default_pipeline_name(language: str) -> str:
    """Return the name of spaCy's small pipeline for `language`."""
    genre = "web" if language in ("en", "zh") else "news"
    return f"{language}_core_{genre}_sm"


def read_pipeline_language(name: str) -> str:
    """Return the language of the package or directory `name`, without loading its models."""
    utilities = _import_spacy().util
    try:
        directory = utilities.get_package_path(name) if utilities.is_package(name) else Path(name)
        return utilities.load_meta(directory / "meta.json")["lang"]
    except (ImportError, OSError, ValueError):
        raise _build_load_error(name) from None


def is_installed_pipeline(name: str) -> bool:
    """Return whether `name` is a pipeline's package, and not another module that would be run."""
    return name in _import_spacy().util.get_installed_models()


def _import_spacy() -> Any:
    return import_optional("spacy", "spacy")


def _build_load_error(name: str) -> InputError:
    return InputError(
        f"spaCy cannot load {name}; run python -m spacy download NAME, "
        "and specify --parser spacy:NAME or spacy:DIRECTORY"
    )
