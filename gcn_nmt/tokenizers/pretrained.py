"""The tokenizer of a pretrained encoder."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import tokenizers
from tokenizers import models, normalizers, pre_tokenizers

from gcn_nmt.errors import InputError
from gcn_nmt.tokenizers.base import Tokenizer

MAX_TOKENS_PER_WORD = 8  # enough for any real word; the rest of a URL does not affect its syntax
_CACHED_WORDS = 2**17
# The prefix, suffix, unknown, mask and padding tokens of each model family.
_SPECIAL_TOKENS = ("[CLS] [SEP] [UNK] [MASK] [PAD]", "<s> </s> <unk> <mask> <pad>")


class PretrainedTokenizer(Tokenizer):
    """Wraps a Hugging Face tokenizer. A special token in the input, such as "<s>", is text."""

    def __init__(self, model: bytes) -> None:
        """Load `model`: a `tokenizer.json`, which a line with its special ids may precede."""
        self.model = model
        special_ids = None
        if model.startswith(b"["):
            header, _, model = model.partition(b"\n")
            special_ids = json.loads(header)
        self._tokenizer = tokenizers.Tokenizer.from_buffer(model)
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True
        prefix_ids, suffix_ids, self.unk_id, self.mask_id, pad_id = (
            special_ids or self._find_special_ids()
        )
        self.prefix_ids = tuple(prefix_ids)
        self.suffix_ids = tuple(suffix_ids)
        self.pad_id = self.unk_id if pad_id is None else pad_id  # padding is always masked
        self._encode_cached = lru_cache(maxsize=_CACHED_WORDS)(self._encode_uncached)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self.model,)  # the cache cannot be pickled

    @classmethod
    def from_vocabulary(cls, path: Path) -> Self:
        """Build the tokenizer of a BERT `vocab.txt`, by the `tokenizer_config.json` beside it.

        Without that file, a vocabulary that has no capital "A" is uncased.
        """
        tokenizer = tokenizers.Tokenizer(models.WordPiece.from_file(str(path), unk_token="[UNK]"))
        config_path = path.with_name("tokenizer_config.json")
        if config_path.is_file():
            config = json.loads(config_path.read_bytes())
        else:
            config = {"do_lower_case": tokenizer.token_to_id("A") is None}
        tokenizer.normalizer = normalizers.BertNormalizer(
            lowercase=config.get("do_lower_case", True),
            strip_accents=config.get("strip_accents"),
            handle_chinese_chars=config.get("tokenize_chinese_chars", True),
        )
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        return cls(tokenizer.to_str().encode())

    @classmethod
    def from_transformers(cls, original: Any) -> Self:
        """Convert a tokenizer of `transformers`. A missing special token is replaced by another."""
        backend = original.backend_tokenizer
        encoding = backend.encode("a")
        is_special = encoding.special_tokens_mask
        prefix_ids = encoding.ids[: is_special.index(0)]
        suffix_ids = encoding.ids[len(is_special) - is_special[::-1].index(0) :]
        pad_id = original.pad_token_id
        unk_id = pad_id if original.unk_token_id is None else original.unk_token_id
        mask_id = unk_id if original.mask_token_id is None else original.mask_token_id
        header = json.dumps([prefix_ids, suffix_ids, unk_id, mask_id, pad_id])
        return cls(f"{header}\n{backend.to_str()}".encode())

    def __len__(self) -> int:
        return self._tokenizer.get_vocab_size()

    def encode_word(self, word: str) -> list[int]:
        return self._encode_cached(word)

    def _encode_uncached(self, word: str) -> list[int]:
        token_ids = self._tokenizer.encode(" " + word, add_special_tokens=False).ids
        return token_ids[:MAX_TOKENS_PER_WORD] or [self.unk_id]

    def _find_special_ids(self) -> list[Any]:
        """Return the ids of the first family in `_SPECIAL_TOKENS`. Padding alone may be None."""
        for family in _SPECIAL_TOKENS:
            token_ids = [self._tokenizer.token_to_id(token) for token in family.split()]
            if None not in token_ids[:-1]:
                prefix_id, suffix_id, *other_ids = token_ids
                return [[prefix_id], [suffix_id], *other_ids]
        raise InputError(
            f"the vocabulary lacks special tokens; expected {' or '.join(_SPECIAL_TOKENS)}; "
            "specify another --pretrained model"
        )
