import pickle

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gcn_nmt import InputError
from gcn_nmt.tokenizers.sentencepiece import SentencePieceTokenizer

LINES = ["the cat\xa0sat on a\rmat <s> <unk> ▁ \x85", "die Katze\tsaß  auf der Matte"] * 20
TOKENIZER = SentencePieceTokenizer.train(LINES, 400)
TEXT = st.text(st.sampled_from(" \t\r\xa0▁\ue000\ue001\u200bcat<s>") | st.characters(codec="utf-8"))


@given(TEXT)
@example("<s> </s> <pad> <unk> <0x41> ▁ 猫 😀  x")
def test_decode_restores_text(text):
    text = text.replace("\n", "").replace("\0", "")
    *text_ids, last_id = TOKENIZER.encode(text)
    assert last_id == TOKENIZER.eos_id
    assert all(token_id >= TOKENIZER.special_count for token_id in text_ids)
    assert TOKENIZER.decode([*text_ids, last_id]) == text


@given(st.lists(TEXT.filter(lambda word: word and not {"\n", "\0"} & {*word}), max_size=5))
@example(["\u200b", "a▁b", "a\xa0b", " "])
def test_encode_words_aligns_tokens_with_words(words):
    encoding = TOKENIZER.encode_words(words)
    for index, word in enumerate(words):
        assert TOKENIZER.decode(encoding.token_ids[encoding.word_ids == index].tolist()) == word
    assert TOKENIZER.decode_words(encoding) == words


def test_symbols_are_distinct_and_contain_no_whitespace():
    assert len(set(" ".join(TOKENIZER.symbols).split())) == len(TOKENIZER)


def test_train_rejects_too_small_vocabulary():
    with pytest.raises(InputError, match="--vocab-size"):
        SentencePieceTokenizer.train(LINES, 100)


def test_decode_never_returns_line_feed_or_nul():
    assert not {"\n", "\0"} & {*TOKENIZER.decode(range(len(TOKENIZER)))}


def test_tokenizer_survives_pickling():
    restored = pickle.loads(pickle.dumps(TOKENIZER))
    assert restored.encode_word("Katze") == TOKENIZER.encode_word("Katze")
