"""Conversion of a Hugging Face translation model to `PretrainedTranslationModel`."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from gcn_nmt.errors import InputError
from gcn_nmt.models.backbones.hub import load_model, load_tokenizer, wrap_transformers_errors
from gcn_nmt.models.backbones.pretrained import PretrainedWeights
from gcn_nmt.models.backbones.seq2seq import ACTIVATIONS, Seq2SeqArchitecture
from gcn_nmt.tokenizers.base import SPECIAL_SYMBOLS
from gcn_nmt.tokenizers.seq2seq import Seq2SeqTokenizer

_MODEL_TYPES = ("t5", "marian", "m2m_100")
_LANGUAGE_TOKEN = re.compile(r">>\w+<<|__[a-z]{2,3}__|[a-z]{3}_[A-Z][a-z]{3}")
"""As in Marian, M2M-100 and NLLB."""
_RESERVED_TOKEN_BIAS = -100.0  # finite, since label smoothing sums all logits


def load_translation_model(
    name: str, language_codes: Sequence[str], source_prefix: str | None = None
) -> tuple[Seq2SeqTokenizer, PretrainedWeights]:
    """Read a T5, Marian, M2M-100 or NLLB model.

    Args:
        name: A directory, or a repository of the Hugging Face Hub.
        language_codes: The model's names of the source and the target language.
        source_prefix: What precedes each source. None is the model's own for these languages.
    """
    with wrap_transformers_errors(name) as transformers:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        _check_config(config, name)
        original = load_tokenizer(name, config)
        vocabulary = _get_vocabulary(original)
        start_ids = [getattr(config, "decoder_start_token_id", config.pad_token_id)]
        if config.model_type == "m2m_100":
            source, target = [_find_language_token(code, vocabulary) for code in language_codes]
            start_ids.append(vocabulary[target])
            source_prefix = f"{source} {source_prefix or ''}"
        elif source_prefix is None:
            source_prefix = _get_default_prefix(config, vocabulary, language_codes)
        tokenizer, original_ids = _convert_tokenizer(original, config, source_prefix)
        model = load_model(transformers.AutoModelForSeq2SeqLM, name)

    architecture = _describe_architecture(model, list(map(original_ids.index, start_ids)))
    with torch.no_grad():
        weights = _convert_vocabulary_weights(model, architecture, tokenizer, original_ids)
        weights |= _convert_stack(model.get_encoder(), "base", architecture)
        weights |= _convert_stack(model.get_decoder(), "decoder", architecture)
    options = {
        "base_encoder": "transformer",
        "seq2seq_architecture": json.dumps(asdict(architecture)),
        "encoder_embed_dim": architecture.hidden_size,
        "encoder_hidden_size": architecture.hidden_size,
        "encoder_layers": architecture.encoder_layers,
        "encoder_attention_heads": architecture.encoder_heads,
        "encoder_ffn_embed_dim": architecture.encoder_ffn_size,
    }
    return tokenizer, PretrainedWeights(weights, options)


def _check_config(config: Any, name: str) -> None:
    if config.model_type not in _MODEL_TYPES:
        raise InputError(
            f"--pretrained {name} has the model_type {config.model_type!r}; "
            f"expected one of: {', '.join(_MODEL_TYPES)}"
        )
    if not getattr(config, "share_encoder_decoder_embeddings", True):
        raise InputError(
            f"--pretrained {name} has separate source and target vocabularies; "
            "specify a model with a joint one"
        )
    activation = _get_activation(config)
    if activation not in ACTIVATIONS:
        raise InputError(
            f"--pretrained {name} has the activation {activation!r}; "
            f"expected one of: {', '.join(ACTIVATIONS)}"
        )


def _get_activation(config: Any) -> str:
    return config.dense_act_fn if config.model_type == "t5" else config.activation_function


def _get_vocabulary(original: Any) -> dict[str, int]:
    """Return the id of each token of `original`. M2M-100 keeps its language tokens apart."""
    return original.get_vocab() | getattr(original, "lang_token_to_id", {})


def _find_language_token(code: str, vocabulary: Mapping[str, int]) -> str:
    """Return the token of the language `code`: `__en__` in M2M-100, `eng_Latn` in NLLB."""
    for token in (f"__{code}__", code):
        if token in vocabulary and _LANGUAGE_TOKEN.fullmatch(token):
            return token
    raise InputError(
        f"--pretrained has no language {code!r}; specify the model's own codes, "
        "such as --language-codes eng_Latn deu_Latn"
    )


def _get_default_prefix(
    config: Any, vocabulary: Mapping[str, int], language_codes: Sequence[str]
) -> str:
    """Return T5's task prefix, or the target language token of a multilingual Marian model."""
    source, target = language_codes
    if config.model_type == "t5":
        tasks = getattr(config, "task_specific_params", None) or {}
        task = tasks.get(f"translation_{source}_to_{target}")
        if not task:
            raise InputError(
                f"--pretrained has no task prefix for {source}-{target}; specify one, "
                "such as --source-prefix 'translate English to German:', or '' for none"
            )
        return task["prefix"]
    language_tokens = list(filter(_LANGUAGE_TOKEN.fullmatch, vocabulary))
    if not language_tokens:
        return ""
    if f">>{target}<<" not in language_tokens:
        raise InputError(
            f"--pretrained has several target languages, and no >>{target}<<; specify one, "
            f"such as --source-prefix '{min(language_tokens)}'"
        )
    return f">>{target}<<"


def _convert_tokenizer(
    original: Any, config: Any, source_prefix: str
) -> tuple[Seq2SeqTokenizer, list[int | None]]:
    """Return our tokenizer, and for each of its ids the `original` one, if there is any."""
    vocabulary = _get_vocabulary(original)
    special_ids = [vocabulary.get(symbol) for symbol in SPECIAL_SYMBOLS]
    subwords = [
        subword
        for subword in sorted(vocabulary, key=vocabulary.__getitem__)
        if subword not in SPECIAL_SYMBOLS and vocabulary[subword] < config.vocab_size
    ]
    control_tokens = set(original.all_special_tokens).intersection(subwords)
    control_tokens.update(filter(_LANGUAGE_TOKEN.fullmatch, subwords))
    if config.model_type == "marian":
        processors = [original.spm_source, original.spm_target]
        segmenters = [processor.serialized_model_proto() for processor in processors]
    elif hasattr(original, "sp_model"):
        segmenters = [original.sp_model.serialized_model_proto()]
    else:
        segmenters = [original.backend_tokenizer.to_str().encode()]
    tokenizer = Seq2SeqTokenizer.from_vocabulary(
        config.model_type, subwords, control_tokens, segmenters, source_prefix
    )
    original_ids = [*special_ids, *map(vocabulary.get, subwords)]
    return tokenizer, original_ids + [None] * (len(tokenizer) - len(original_ids))


def _describe_architecture(model: Any, start_ids: list[int]) -> Seq2SeqArchitecture:
    config = model.config
    shared = {
        "family": config.model_type,
        "hidden_size": config.d_model,
        "activation": _get_activation(config),
        "start_ids": start_ids,
        "has_tied_output": torch.equal(model.lm_head.weight, model.get_input_embeddings().weight),
    }
    if config.model_type == "t5":
        return Seq2SeqArchitecture(
            encoder_layers=config.num_layers,
            decoder_layers=config.num_decoder_layers,
            encoder_heads=config.num_heads,
            decoder_heads=config.num_heads,
            attention_size=config.num_heads * config.d_kv,
            encoder_ffn_size=config.d_ff,
            decoder_ffn_size=config.d_ff,
            is_gated=config.is_gated_act,
            output_scale=config.d_model**-0.5 if config.scale_decoder_outputs else 1.0,
            norm_epsilon=config.layer_norm_epsilon,
            bucket_count=config.relative_attention_num_buckets,
            max_distance=config.relative_attention_max_distance,
            **shared,
        )
    return Seq2SeqArchitecture(
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        encoder_heads=config.encoder_attention_heads,
        decoder_heads=config.decoder_attention_heads,
        attention_size=config.d_model,
        encoder_ffn_size=config.encoder_ffn_dim,
        decoder_ffn_size=config.decoder_ffn_dim,
        embedding_scale=config.d_model**0.5 if config.scale_embedding else 1.0,
        **shared,
    )


def _convert_vocabulary_weights(
    model: Any,
    architecture: Seq2SeqArchitecture,
    tokenizer: Seq2SeqTokenizer,
    original_ids: Sequence[int | None],
) -> dict[str, Tensor]:
    """Order the rows by our ids. A token that the model lacks is read as `<unk>`, and unlikely."""
    unk_row = original_ids[tokenizer.unk_id]
    rows = torch.tensor([unk_row if row is None else row for row in original_ids])
    bias = torch.tensor([_RESERVED_TOKEN_BIAS if row is None else 0.0 for row in original_ids])
    if architecture.family == "marian":
        bias += model.final_logits_bias[0, rows]
    weights = {
        "embedding.weight": model.get_input_embeddings().weight[rows],
        "decoder.output_bias": bias,
    }
    if not architecture.has_tied_output:
        weights["decoder.output_weight"] = model.lm_head.weight[rows]
    return weights


def _convert_stack(stack: Any, prefix: str, architecture: Seq2SeqArchitecture) -> dict[str, Tensor]:
    """Return the weights of an encoder or a decoder, under our names that start with `prefix`."""
    is_t5 = architecture.family == "t5"
    modules: dict[str, list[Any]] = {}
    if is_t5:
        modules["position_bias"] = [stack.block[0].layer[0].SelfAttention.relative_attention_bias]
        modules["norm"] = [stack.final_layer_norm]
    elif architecture.family == "m2m_100":
        modules["norm"] = [stack.layer_norm]
    for index, layer in enumerate(stack.block if is_t5 else stack.layers):
        sublayers = _list_t5_sublayers(layer) if is_t5 else _list_bart_sublayers(layer)
        for name, (norm, *inputs, output) in sublayers.items():
            if name == "source_attention":  # all layers project the source in one product
                modules.setdefault("keys_values", []).extend(inputs[1:])
                inputs = inputs[:1]
            modules[f"layers.{index}.{name}.norm"] = [norm]
            modules[f"layers.{index}.{name}.input"] = inputs
            modules[f"layers.{index}.{name}.output"] = [output]
    weights = {}
    for name, parts in modules.items():
        for kind, _ in parts[0].named_parameters():
            weights[f"{prefix}.{name}.{kind}"] = torch.cat([getattr(part, kind) for part in parts])
    return weights


def _list_t5_sublayers(block: Any) -> dict[str, list[Any]]:
    """Return each sublayer's norm, input projections and output projection. Modifies `block`."""
    *attention_layers, ffn_layer = block.layer
    sublayers = {}
    for name, layer in zip(("self_attention", "source_attention"), attention_layers, strict=False):
        attention = layer.SelfAttention if name == "self_attention" else layer.EncDecAttention
        attention.q.weight *= attention.key_value_proj_dim**0.5  # T5 does not scale its scores
        sublayers[name] = [layer.layer_norm, attention.q, attention.k, attention.v, attention.o]
    ffn = ffn_layer.DenseReluDense
    inputs = [ffn.wi] if hasattr(ffn, "wi") else [ffn.wi_0, ffn.wi_1]
    return sublayers | {"ffn": [ffn_layer.layer_norm, *inputs, ffn.wo]}


def _list_bart_sublayers(layer: Any) -> dict[str, list[Any]]:
    """Like `_list_t5_sublayers`, for Marian and M2M-100, which have BART's module names."""
    sublayers = {"ffn": [layer.final_layer_norm, layer.fc1, layer.fc2]}
    for name, original in (("self_attention", "self_attn"), ("source_attention", "encoder_attn")):
        if hasattr(layer, original):
            projections = [f"{original}.{part}_proj" for part in ("q", "k", "v", "out")]
            sublayers[name] = list(
                map(layer.get_submodule, [f"{original}_layer_norm", *projections])
            )
    return sublayers
