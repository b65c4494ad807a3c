"""The object that fairseq calls a BPE: it converts plain text to and from dictionary symbols."""

from gcn_nmt.data.schema import Schema
from gcn_nmt.errors import InputError
from gcn_nmt.formats.raw_text import split_words


class PlainTextCodec:
    """Encodes sources, and decodes both sources and targets, as fairseq requires."""

    def __init__(self, schema: Schema) -> None:
        self._source_tokenizer = schema.source_tokenizer
        self._vocabularies = []
        for tokenizer in (schema.target_tokenizer, schema.source_tokenizer):
            token_ids = {symbol: token_id for token_id, symbol in enumerate(tokenizer.symbols)}
            self._vocabularies.append((tokenizer, token_ids))

    def encode(self, text: str) -> str:
        """Return the symbols of a source `text`, without the end-of-sentence symbol."""
        token_ids = self._source_tokenizer.encode_words(split_words(text).words).token_ids
        return " ".join(self._source_tokenizer.symbols[token_id] for token_id in token_ids[:-1])

    def decode(self, text: str) -> str:
        """Return the plain text of the space-separated symbols in `text`."""
        symbols = text.split()
        for tokenizer, token_ids in self._vocabularies:
            if all(symbol in token_ids for symbol in symbols):
                return tokenizer.decode([token_ids[symbol] for symbol in symbols])
        raise InputError("the output is already plain text; remove --remove-bpe")
