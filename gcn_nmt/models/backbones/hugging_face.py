"""Any text encoder of `transformers` as a backbone.

Shapes: B sentences, T tokens, D hidden size, W windows of each sentence, L tokens in a window.
"""

import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.errors import InputError
from gcn_nmt.layers.linear import Linear
from gcn_nmt.models.backbones.context import BackboneContext
from gcn_nmt.models.backbones.hub import import_transformers

# These keys of a configuration name code to import or to download, or rename other keys.
_CODE_KEYS = ("auto_map", "attribute_map", "implementation", "quantization")
_KERNEL_MODEL_TYPES = ("mra", "yoso")  # these download a kernel


class HuggingFaceEncoder(nn.Module):
    """Runs a model of `transformers` on the embeddings of a `Backbone`.

    A sentence with more tokens than the model has positions runs in windows, as in `Bert`.

    Args:
        description: The option `transformers_config`, as `describe_model` returns it.
    """

    def __init__(self, description: str) -> None:
        super().__init__()
        transformers = import_transformers()
        from transformers.initialization import no_init_weights

        stored = json.loads(description)
        self.max_positions: int = stored["max_positions"]
        _require_encoder_type(stored["config"]["model_type"])
        config = transformers.AutoConfig.for_model(**_remove_code_keys(stored["config"]))
        auto_class = select_auto_class(config)
        with no_init_weights():
            self.model = auto_class.from_config(
                config, dtype=torch.float32, trust_remote_code=False
            )
        if self.model.config._attn_implementation == "sdpa":
            self.model.set_attn_implementation(_register_static_attention())
        remove_unused_modules(self.model)
        for module in self.model.modules():
            if type(module) is nn.Linear:
                module.__class__ = Linear  # the same weights, with our kernels

    def forward(self, states: Tensor, context: BackboneContext) -> Tensor:
        """Map the embeddings `states` [B, T, E] to [B, T, D]."""
        windows = _Windows(context.token_mask, self.max_positions)
        with ExitStack() as hooks:
            if context.middle_hook:
                hook = partial(_transform_layer_input, context.middle_hook, windows)
                hooks.enter_context(self._find_middle_layer().register_forward_pre_hook(hook))
            outputs = self.model(inputs_embeds=windows.split(states), attention_mask=windows.mask)
        return windows.join(outputs.last_hidden_state)

    def _find_middle_layer(self) -> nn.Module:
        layer_count = self.model.config.num_hidden_layers
        for module in self.model.modules():
            if isinstance(module, nn.ModuleList) and len(module) == layer_count:
                return module[layer_count // 2]
        raise InputError(
            "--graph-position middle needs a --pretrained model whose layers have separate "
            "weights; specify input or output"
        )


def select_auto_class(config: Any) -> Any:
    """Return the `AutoModel` class that builds the encoder of `config`, without a head."""
    transformers = import_transformers()
    _require_encoder_type(config.model_type)
    if type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING:
        return transformers.AutoModelForTextEncoding
    if config.is_encoder_decoder:
        raise _build_type_error(config.model_type)
    return transformers.AutoModel


def describe_model(model: Any, max_positions: int) -> str:
    """Return the JSON from which `HuggingFaceEncoder` rebuilds the architecture of `model`."""
    config = _remove_code_keys(json.loads(model.config.to_json_string(use_diff=False)))
    config.pop("transformers_version", None)  # an upgrade must not make it another model
    return json.dumps({"config": config, "max_positions": max_positions}, sort_keys=True)


def remove_unused_modules(model: Any) -> None:
    """Remove the token embeddings, which `Backbone` has, and the pooler."""
    model.set_input_embeddings(nn.Identity())
    if hasattr(model, "pooler"):
        model.pooler = None


class _Windows:
    """Windows of `size` tokens that overlap by half, as more rows of the batch.

    A token takes its state from the window in whose middle half it lies. In a sentence that fits
    the first window, it takes it from that one, so that the batch has no effect on the states.
    """

    def __init__(self, token_mask: Tensor, size: int) -> None:
        batch_size, self._length = token_mask.shape
        self._size = size
        self._stride = size // 2
        self.mask = token_mask
        if self._length <= size:
            return
        positions = torch.arange(self._length, device=token_mask.device)
        window_ids = (positions - size // 4).clamp(min=0) // self._stride
        window_ids = window_ids * token_mask[:, size, None]
        self._count = (self._length - 1 - size // 4) // self._stride + 1
        offsets = (positions - window_ids * self._stride).clamp(max=size - 1)
        rows = torch.arange(batch_size, device=token_mask.device)[:, None] * self._count
        self._index = rows + window_ids, offsets
        self.mask = self.split(token_mask[..., None])[..., 0].clone()
        self.mask[:, 0] = True  # a sentence may have ended, and attention needs a key

    def split(self, states: Tensor) -> Tensor:
        """Map [B, T, D] to [B * W, L, D]."""
        if self._length <= self._size:
            return states
        padding = (self._count - 1) * self._stride + self._size - self._length
        windows = F.pad(states, (0, 0, 0, padding)).unfold(1, self._size, self._stride)
        return windows.mT.flatten(0, 1)

    def join(self, states: Tensor) -> Tensor:
        """Map [B * W, L, D] to [B, T, D]."""
        return states if self._length <= self._size else states[self._index]


def _register_static_attention() -> str:
    """Register torch's attention with a mask that is always built, and return its name.

    `transformers` reads a mask to omit it if it has no padding, which waits for the device.
    """
    transformers = import_transformers()
    build_mask = transformers.AttentionMaskInterface()["sdpa"]

    def build_static_mask(**options: Any) -> Tensor:
        no_skipping = {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
        return build_mask(**options | no_skipping)

    name = "gcn_nmt"
    transformers.AttentionInterface.register(name, transformers.AttentionInterface()["sdpa"])
    transformers.AttentionMaskInterface.register(name, build_static_mask)
    return name


def _transform_layer_input(
    transform: Callable[[Tensor], Tensor], windows: _Windows, _layer: nn.Module, inputs: Any
) -> Any:
    """Add the change that `transform` makes to whole sentences to the first of `inputs`."""
    window_states, *other_inputs = inputs
    states = windows.join(window_states)
    return window_states + windows.split(transform(states) - states), *other_inputs


def _require_encoder_type(model_type: str) -> None:
    """Raise `InputError` unless `model_type` reads only text, and has one configuration.

    Building the configuration of another type can download a backbone that it names.
    """
    transformers = import_transformers()
    if model_type not in transformers.CONFIG_MAPPING or model_type in _KERNEL_MODEL_TYPES:
        raise _build_type_error(model_type)
    config_class = transformers.CONFIG_MAPPING[model_type]
    is_text_model = (
        config_class in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
        or config_class in transformers.MODEL_FOR_MASKED_LM_MAPPING
    )
    if not is_text_model or config_class.sub_configs:
        raise _build_type_error(model_type)


def _build_type_error(model_type: str) -> InputError:
    return InputError(
        f"--pretrained has the model_type {model_type!r}; "
        "expected a text encoder, such as BERT, DistilBERT, ModernBERT or T5"
    )


def _remove_code_keys(config: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _remove_code_keys(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not key.startswith("_") and not any(part in key for part in _CODE_KEYS)
    }
