"""The initial weights of a backbone, and their conversion from a Hugging Face model.

BERT and RoBERTa models run in our own layers, so only other encoders need `transformers`.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from gcn_nmt.errors import InputError
from gcn_nmt.models.backbones.backbone import Backbone
from gcn_nmt.models.backbones.bert import MAX_POSITIONS
from gcn_nmt.models.backbones.hub import load_model, load_tokenizer, wrap_transformers_errors
from gcn_nmt.models.backbones.hugging_face import (
    describe_model,
    remove_unused_modules,
    select_auto_class,
)
from gcn_nmt.models.head import HeadModel
from gcn_nmt.tokenizers.pretrained import PretrainedTokenizer

_DECODER_PREFIX = "decoder."
_CONFIG_FILE = "config.json"
_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")
_TOKENIZER_FILES = ("vocab.txt", "tokenizer.json")
_FIRST_POSITION_IDS = {"bert": 0, "roberta": 2, "xlm-roberta": 2, "camembert": 2}
_SIZE_KEYS = {
    "encoder_embed_dim": "hidden_size",
    "encoder_hidden_size": "hidden_size",
    "encoder_layers": "num_hidden_layers",
    "encoder_attention_heads": "num_attention_heads",
    "encoder_ffn_embed_dim": "intermediate_size",
}
_LAYER_MODULES = {
    "query_key_value": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "attention_out": ["attention.output.dense"],
    "attention_norm": ["attention.output.LayerNorm"],
    "ffn.0": ["intermediate.dense"],
    "ffn.2": ["output.dense"],
    "ffn_norm": ["output.LayerNorm"],
}
WEIGHT_OPTIONS = (
    "base_encoder",
    "transformer_layout",
    "static_vectors",
    "seq2seq_architecture",
    "transformers_config",
    *_SIZE_KEYS,
)
"""The options that initial weights can determine."""


@dataclass(frozen=True)
class PretrainedWeights:
    """Weights under the names of a `Backbone`, and the options that they determine.

    Those of a pretrained translation model's decoder start with `decoder.`.
    """

    weights: dict[str, Tensor] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file that `write` wrote."""
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        options = {name: int(text) if text.isdigit() else text for name, text in metadata.items()}
        return cls(load_file(path), options)

    def write(self, path: Path) -> None:
        """Write a safetensors file, with the options as its metadata."""
        metadata = {name: str(value) for name, value in self.options.items()}
        path.write_bytes(save(self.weights, metadata))

    def load_into(self, backbone: Backbone) -> None:
        """Copy the weights. An embedding table loses its rows beyond the vocabulary."""
        state = backbone.state_dict()
        for name, weight in self.weights.items():
            if not name.startswith(_DECODER_PREFIX):
                state[name] = weight[: len(state[name])]
        backbone.load_state_dict(state)

    def load_into_model(self, model: HeadModel) -> None:
        """Copy the weights of the backbone, and those of a pretrained decoder."""
        self.load_into(model.encoder.backbone)
        decoder_weights = {
            name.removeprefix(_DECODER_PREFIX): weight
            for name, weight in self.weights.items()
            if name.startswith(_DECODER_PREFIX)
        }
        if decoder_weights:
            model.get_submodule("decoder").load_state_dict(decoder_weights)


def load_hugging_face_encoder(name_or_path: str) -> tuple[PretrainedTokenizer, PretrainedWeights]:
    """Read a model from a directory, or download it by name from the Hugging Face Hub."""
    directory = _locate_model(name_or_path)
    file_names = {file.name for file in directory.iterdir()}
    has_plain_files = _WEIGHT_FILES[0] in file_names and not file_names.isdisjoint(_TOKENIZER_FILES)
    try:
        config = json.loads((directory / _CONFIG_FILE).read_bytes())
        _require_absolute_positions(config)
        if not (has_plain_files and _runs_as_bert(config)):
            return _load_with_transformers(name_or_path)
        weights = _convert_weights(directory, config)
        if (directory / "vocab.txt").is_file():
            return PretrainedTokenizer.from_vocabulary(directory / "vocab.txt"), weights
    except (KeyError, SafetensorError, ValueError) as error:
        raise InputError(
            f"cannot read the model in {directory} ({error}); download it again"
        ) from None
    return PretrainedTokenizer((directory / "tokenizer.json").read_bytes()), weights


def _locate_model(name: str) -> Path:
    directory = Path(name)
    required_files = f"{_CONFIG_FILE}, {_WEIGHT_FILES[0]}, and {' or '.join(_TOKENIZER_FILES)}"
    if not directory.is_dir():
        from huggingface_hub import snapshot_download

        patterns = [_CONFIG_FILE, *_WEIGHT_FILES, *_TOKENIZER_FILES, "tokenizer_config.json"]
        try:
            directory = Path(snapshot_download(name, allow_patterns=patterns))
        except Exception as error:  # the Hub's errors share no base class with its client's
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"cannot download {name} ({type(error).__name__}: {reason}); "
                f"specify --pretrained as a directory with {required_files}"
            ) from None
    file_names = {file.name for file in directory.iterdir()}
    if _CONFIG_FILE not in file_names or file_names.isdisjoint(_WEIGHT_FILES):
        raise InputError(f"--pretrained {name} must have {required_files}; specify another model")
    return directory


def _require_absolute_positions(config: dict[str, Any]) -> None:
    """Refuse a BERT with relative positions, which `transformers` 5 silently ignores."""
    position_type = config.get("position_embedding_type", "absolute")
    if position_type in ("relative_key", "relative_key_query"):
        raise InputError(
            f"--pretrained has position_embedding_type={position_type!r}, which neither gcn-nmt "
            "nor transformers implements; specify another model"
        )


def _runs_as_bert(config: dict[str, Any]) -> bool:
    """Return whether `Bert` reproduces the states of the model with `config`."""
    first_position_id = _FIRST_POSITION_IDS.get(config.get("model_type", ""))
    return (
        first_position_id is not None
        and config.get("max_position_embeddings") == first_position_id + MAX_POSITIONS
        and config.get("hidden_act", "gelu") == "gelu"
        and not config.get("is_decoder")
    )


@torch.no_grad()
def _load_with_transformers(name: str) -> tuple[PretrainedTokenizer, PretrainedWeights]:
    """Read a model for `HuggingFaceEncoder`."""
    with wrap_transformers_errors(name) as transformers:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        auto_class = select_auto_class(config)
        original = load_tokenizer(name, config)
        tokenizer = PretrainedTokenizer.from_transformers(original)
        model = load_model(auto_class, name, use_safetensors=True)
        table = model.get_input_embeddings()(torch.arange(len(tokenizer)))  # with any scaling
        token_ids = torch.from_numpy(tokenizer.encode_words(["a", "test"]).token_ids)[None]
        expected_states = model(input_ids=token_ids).last_hidden_state
        remove_unused_modules(model)
        states = model(inputs_embeds=table[token_ids]).last_hidden_state
    if not torch.allclose(states, expected_states, atol=1e-4):
        raise InputError(
            f"--pretrained {name} reads more than the embeddings of its tokens; "
            "specify another model"
        )
    max_positions = min(original.model_max_length, _count_positions(model))
    weights = {f"base.model.{key}": weight.clone() for key, weight in model.state_dict().items()}
    options = {
        "base_encoder": "transformer",
        "transformers_config": describe_model(model, max_positions),
        "encoder_embed_dim": table.shape[1],
        "encoder_hidden_size": states.shape[2],
        "encoder_layers": model.config.num_hidden_layers,
    }
    return tokenizer, PretrainedWeights(weights | {"embedding.weight": table}, options)


def _count_positions(model: Any) -> int:
    """Return the length of the longest input. RoBERTa's positions start after the padding's."""
    position_count = getattr(model.config, "max_position_embeddings", MAX_POSITIONS)
    padding_id = getattr(getattr(model, "embeddings", None), "padding_idx", None)
    return position_count if padding_id is None else position_count - padding_id - 1


def _convert_weights(directory: Path, config: dict[str, Any]) -> PretrainedWeights:
    source = {}
    for name, tensor in load_file(directory / "model.safetensors").items():
        name = re.sub(r"^(ro)?berta?\.", "", name)
        source[name.replace(".gamma", ".weight").replace(".beta", ".bias")] = tensor

    first_position_id = _FIRST_POSITION_IDS[config["model_type"]]
    positions = source["embeddings.position_embeddings.weight"][first_position_id:]
    first_segment = source["embeddings.token_type_embeddings.weight"][0]
    weights = {
        "embedding.weight": source["embeddings.word_embeddings.weight"],
        "base.positions": positions + first_segment,
    }
    for kind in ("weight", "bias"):
        weights[f"base.norm.{kind}"] = source[f"embeddings.LayerNorm.{kind}"]
        for index in range(config["num_hidden_layers"]):
            for name, modules in _LAYER_MODULES.items():
                tensors = [source[f"encoder.layer.{index}.{module}.{kind}"] for module in modules]
                weights[f"base.layers.{index}.{name}.{kind}"] = torch.cat(tensors)
    options = {"base_encoder": "transformer", "transformer_layout": "bert"}
    sizes = {option: config[key] for option, key in _SIZE_KEYS.items()}
    return PretrainedWeights(weights, options | sizes)
