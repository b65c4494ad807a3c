"""Hugging Face models with random weights, and tokenizers that are learned from synthetic text."""

import io
import json

import pytest
import sentencepiece
import torch

TEXT = [
    "the dog cannot see the cat (today). cannot cannot",
    "translate English to German: the fox didn't run, the owl sees a pig.",
    "der Hund sieht die Katze, das Schwein läuft.",
]
T5_SIZES = {"d_model": 16, "d_kv": 6, "num_heads": 3, "d_ff": 24, "num_layers": 2}
BART_SIZES = {
    "d_model": 16,
    "encoder_layers": 2,
    "decoder_layers": 3,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 4,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 20,
}


def train_sentencepiece(path, lines, model_type="unigram"):
    """Write a model to `path`, and return its subwords with their scores."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines * 5),
        model_writer=model,
        model_type=model_type,
        vocab_size=110,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        num_threads=1,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [(processor.id_to_piece(i), processor.get_score(i)) for i in range(3, len(processor))]


def write_vocabulary(directory, tokens):
    path = directory / "vocab.json"
    path.write_text(json.dumps({token: i for i, token in enumerate(dict.fromkeys(tokens))}))
    return str(path)


def randomize_weights(model):
    """Make every bias and norm matter. Marian's sinusoids are not trainable, and stay."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.normal_(0, 0.4)
    return model.eval()


def save_translation_model(kind, directory):
    """Write a model of `kind` to `directory`, and return it with its tokenizer."""
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    subwords = train_sentencepiece(directory / "joint.spm", TEXT, "bpe")
    names = [name for name, _ in subwords]
    fairseq_tokens = ["<s>", "<pad>", "</s>", "<unk>", *names]
    if kind in ("t5", "flan-t5"):
        specials = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
        scored_names = [(name, -1.0 - index / 1000) for index, name in enumerate(names)]
        tokenizer = transformers.T5Tokenizer(vocab=specials + scored_names, extra_ids=2)
        tasks = {"translation_en_to_de": {"prefix": "translate English to German: "}}
        options = {"decoder_start_token_id": 0, "task_specific_params": tasks, **T5_SIZES}
        options |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12}
        if kind == "flan-t5":
            options |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        config = transformers.T5Config(vocab_size=len(tokenizer), **options)
    elif kind == "marian":
        paths = [directory / "english.spm", directory / "german.spm"]
        subwords = train_sentencepiece(paths[0], TEXT[:2]) + train_sentencepiece(paths[1], TEXT[2:])
        tokens = ["</s>", "<unk>", ">>de<<", ">>nl<<", *dict(subwords), "<pad>"]
        vocabulary_path = write_vocabulary(directory, tokens)
        tokenizer = transformers.MarianTokenizer(*map(str, paths), vocabulary_path)
        config = transformers.MarianConfig(
            vocab_size=len(tokenizer),
            pad_token_id=tokenizer.pad_token_id,
            decoder_start_token_id=tokenizer.pad_token_id,
            activation_function="swish",
            scale_embedding=True,
            **BART_SIZES,
        )
    else:
        if kind == "m2m_100":
            vocabulary_path = write_vocabulary(directory, fairseq_tokens)
            tokenizer = transformers.M2M100Tokenizer(vocabulary_path, str(directory / "joint.spm"))
        else:
            vocabulary = {name: index for index, name in enumerate(fairseq_tokens)}
            merges = [("▁", "t"), ("h", "e")]
            tokenizer = transformers.NllbTokenizer(
                vocabulary, merges, extra_special_tokens=["eng_Latn", "deu_Latn"]
            )
        vocab_size = len(fairseq_tokens) + 100 if kind == "m2m_100" else len(tokenizer)
        config = transformers.M2M100Config(vocab_size=vocab_size, **BART_SIZES)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if kind == "flan-t5":
        model.lm_head.weight = torch.nn.Parameter(torch.empty_like(model.lm_head.weight))
    if kind == "marian":
        model.final_logits_bias.normal_()
    randomize_weights(model).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model, tokenizer


def save_encoder(model_type, directory, **options):
    """Write an encoder of `model_type` to `directory`, and return it with its tokenizer."""
    transformers = pytest.importorskip("transformers")
    if model_type == "t5":
        model, tokenizer = save_translation_model("t5", directory)
        return model.encoder, tokenizer
    torch.manual_seed(0)
    words = "the dog cat see fox owl cow pig".split()
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    options |= {"hidden_dim" if model_type == "distilbert" else "intermediate_size": 24}
    if model_type == "xlm-roberta":
        tokens = ["<s>", "<pad>", "</s>", "<unk>", "▁", "s", *(f"▁{word}" for word in words)]
        vocabulary = [(token, -1.0) for token in [*tokens, "<mask>"]]
        tokenizer = transformers.XLMRobertaTokenizer(vocabulary)
    else:
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", *words]
        tokenizer = transformers.BertTokenizer({token: i for i, token in enumerate(tokens)})
    if model_type == "modernbert":
        options |= {"local_attention": 4, "bos_token_id": 2, "eos_token_id": 3}
        options |= {"cls_token_id": 2, "sep_token_id": 3}
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        **sizes,
        **options,
    )
    model = randomize_weights(transformers.AutoModelForMaskedLM.from_config(config))
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return model.base_model, tokenizer
