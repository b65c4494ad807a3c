import json

import pytest
import torch
from torch.testing import assert_close

from gcn_nmt import InputError
from gcn_nmt.data.collation import collate
from gcn_nmt.data.examples import Example
from gcn_nmt.data.schema import Schema
from gcn_nmt.models.backbones.bert import Bert
from gcn_nmt.models.backbones.birnn import BiRNN
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.models.backbones.pretrained import load_hugging_face_encoder
from gcn_nmt.models.backbones.vocabulary import build_vocabulary
from gcn_nmt.models.config import EncoderConfig
from gcn_nmt.models.encoder import GraphEncoder

SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 24,
}


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


def build_context(lengths, **options):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return BackboneContext(mask, mask.flatten().nonzero()[:, 0], **options)


def encode_with_pretrained(directory, words):
    """Return the token ids and the states that our BERT computes with the model in `directory`."""
    tokenizer, weights = load_hugging_face_encoder(str(directory))
    encoder = GraphEncoder(EncoderConfig(**weights.options), Schema("", tokenizer.model, {})).eval()
    weights.load_into(encoder.backbone)
    batch = collate([Example(tokenizer.encode_words(words), {}, {})], tokenizer.pad_id)
    return batch["token_ids"], encoder(batch).token_states


def test_birnn_equals_torch_on_each_sentence():
    birnn = BiRNN(6, 8, 1, 0.0)
    reference = torch.nn.GRU(6, 4, bidirectional=True)
    weights = birnn.forwards[0].plain.state_dict()
    for name, weight in birnn.backwards[0].plain.state_dict().items():
        weights[f"{name}_reverse"] = weight
    reference.load_state_dict(weights)
    inputs = torch.randn(3, 5, 6)
    lengths = [2, 5, 1]
    states = birnn(inputs, build_context(lengths))
    for row, length in enumerate(lengths):
        assert_close(states[row, :length], reference(inputs[row, :length])[0])


def test_roberta_states_equal_transformers(transformers, tmp_path):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    special_tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    tokenizer.train_from_iterator(
        [" the cats sat"] * 3, special_tokens=special_tokens, show_progress=False
    )
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    config = transformers.RobertaConfig(
        vocab_size=300,
        max_position_embeddings=514,
        initializer_range=0.3,
        layer_norm_eps=1e-5,
        **SIZES,
    )
    reference = transformers.RobertaForMaskedLM(config).eval()
    reference.save_pretrained(tmp_path)

    token_ids, states = encode_with_pretrained(tmp_path, ["the", "dogs", "sat"])
    assert token_ids.tolist() == [[0, *tokenizer.encode(" the dogs sat").ids, 2]]
    assert_close(states, reference.roberta(token_ids).last_hidden_state, atol=1e-3, rtol=0)
    literal_ids, _ = encode_with_pretrained(tmp_path, ["</s>"])
    assert literal_ids[0, 1:-1].min() >= len(special_tokens)


@pytest.fixture
def bert(transformers, tmp_path):
    vocabulary = "[PAD] [UNK] [CLS] [SEP] [MASK] schon schön Schön 猫 狗 猫狗".split()
    (tmp_path / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **SIZES))
    model.save_pretrained(tmp_path)
    return model.eval()


@pytest.mark.parametrize(
    "options",
    [{}, {"strip_accents": False}, {"do_lower_case": False}, {"tokenize_chinese_chars": False}],
    ids=str,
)
def test_bert_ids_and_states_equal_transformers(transformers, bert, tmp_path, options):
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(options))
    token_ids, states = encode_with_pretrained(tmp_path, ["Schön", "猫狗"])
    reference_tokenizer = transformers.BertTokenizer.from_pretrained(tmp_path)
    assert token_ids.tolist() == [reference_tokenizer("Schön 猫狗").input_ids]
    assert_close(states, bert(token_ids).last_hidden_state, atol=1e-4, rtol=0)


def test_bert_with_relative_positions_is_rejected(bert, tmp_path):
    key = "position_embedding_type"
    config_path = tmp_path / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_bytes()) | {key: "relative_key"}))
    with pytest.raises(InputError, match=key):
        load_hugging_face_encoder(str(tmp_path))


@pytest.mark.parametrize("middle_hook", [None, torch.tanh])
def test_bert_windows_do_not_depend_on_batch(middle_hook):
    bert = Bert(8, 2, 2, 8, 0.0)
    inputs = torch.randn(4, 1100, 8)
    lengths = [1100, 641, 513, 500]
    batched = bert(inputs, build_context(lengths, middle_hook=middle_hook))

    def encode_alone(states):
        return bert(states[None], build_context([len(states)], middle_hook=middle_hook))[0]

    for row, length in enumerate(lengths):
        assert_close(batched[row, :length], encode_alone(inputs[row, :length]), atol=1e-5, rtol=0)
    if middle_hook is None:
        second_window = encode_alone(inputs[0, 256:768])
        assert_close(batched[0, 384:640], second_window[128:384], atol=1e-5, rtol=0)


def test_vectors_report_coverage_and_reject_none(tmp_path, caplog):
    path = tmp_path / "vectors.txt"
    path.write_text("cat 1 2\n. 3 4\n")

    def build(text):
        words = text.split()
        return build_vocabulary(Schema("", b"", {}), [], words, set(words), str(path), "")

    build("The big old Cat .")
    assert "covers 25.0%" in caplog.text
    with pytest.raises(InputError, match=r"covers 0\.0%"):
        build("Die Katze .")
