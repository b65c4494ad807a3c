"""Lossless sentencepiece subwords for translation."""

import io
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import sentencepiece

from gcn_nmt.errors import InputError
from gcn_nmt.tokenizers.base import SubwordTokenizer

# sentencepiece writes a space as ▁, so a literal ▁ is escaped as two private-use characters.
_ESCAPES = {"▁": "\ue000\ue001", "\ue000": "\ue000\ue000"}
_ESCAPE_TABLE = str.maketrans(_ESCAPES)
_UNESCAPES = {escaped: character for character, escaped in _ESCAPES.items()}
_ESCAPE_PATTERN = re.compile("|".join(_UNESCAPES))
_CACHED_WORDS = 2**17


class SentencePieceTokenizer(SubwordTokenizer):
    """Splits text into subwords, from which `decode` restores the text exactly."""

    def __init__(self, model: bytes) -> None:
        """Load a serialized sentencepiece `model`."""
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._encode_cached = lru_cache(maxsize=_CACHED_WORDS)(self._encode_text)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self.model,)  # the cache cannot be pickled

    @classmethod
    def train(cls, lines: Sequence[str], vocab_size: int) -> Self:
        """Learn `vocab_size` subwords from `lines`, or fewer if the text contains fewer."""
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(line.translate(_ESCAPE_TABLE) for line in lines),
                model_writer=model,
                model_type="bpe",
                vocab_size=vocab_size,
                hard_vocab_limit=False,
                byte_fallback=True,
                character_coverage=0.9999,
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                bos_id=cls.bos_id,
                pad_id=cls.pad_id,
                eos_id=cls.eos_id,
                unk_id=cls.unk_id,
                minloglevel=2,
            )
        except RuntimeError as error:
            message = str(error).rpartition("] ")[2]
            reason = message.partition(". Increase")[0]
            raise InputError(
                f"cannot learn {vocab_size} subwords; increase --vocab-size ({reason})"
            ) from None
        return cls(model.getvalue())

    @classmethod
    def from_sentencepiece_file(cls, path: Path) -> Self:
        """Take the subwords of any sentencepiece model, with our special ids and normalization."""
        from google.protobuf.message import DecodeError
        from sentencepiece.sentencepiece_model_pb2 import ModelProto

        invalid_file = InputError(
            f"{path} is not a sentencepiece model of subwords; specify one, or a data directory"
        )
        template = ModelProto.FromString(cls.train(["a"], 300).model)
        text_types = (ModelProto.SentencePiece.NORMAL, ModelProto.SentencePiece.USER_DEFINED)
        entries = [entry for entry in template.pieces if entry.type not in text_types]
        reserved_names = {entry.piece for entry in entries}
        try:
            original = ModelProto.FromString(path.read_bytes())
            for entry in original.pieces:
                if entry.type in text_types and entry.piece not in reserved_names:
                    entries.append(entry)
            model = ModelProto(
                pieces=entries,
                trainer_spec=template.trainer_spec,
                normalizer_spec=template.normalizer_spec,
            )
            model.trainer_spec.model_type = original.trainer_spec.model_type
            tokenizer = cls(model.SerializeToString())
            encodes_spaces = "▁" in tokenizer.symbols
        except (DecodeError, RuntimeError, UnicodeDecodeError):
            raise invalid_file from None
        if not encodes_spaces:
            raise invalid_file
        return tokenizer

    def __len__(self) -> int:
        return len(self._processor)

    def encode(self, text: str) -> list[int]:
        return [*self._encode_text(text), self.eos_id]

    def encode_word(self, word: str) -> list[int]:
        return self._encode_cached(word)

    def decode(self, token_ids: Sequence[int]) -> str:
        """Return one line of text, even if byte tokens form a line feed or a NUL."""
        text = self._processor.decode(list(token_ids))
        line = text.replace("\n", " ").replace("\0", " ")
        return _ESCAPE_PATTERN.sub(lambda match: _UNESCAPES[match[0]], line)

    @cached_property
    def symbols(self) -> list[str]:
        subwords = self._processor.id_to_piece(list(range(len(self))))
        return list(map(escape_whitespace, subwords))

    def _encode_text(self, text: str) -> list[int]:
        return self._processor.encode(text.translate(_ESCAPE_TABLE))


def escape_whitespace(subword: str) -> str:
    """Return the name of `subword` in a fairseq dictionary."""
    return re.sub(r"\s", lambda match: f"<U+{ord(match[0]):04X}>", subword)
