"""The library's translation model behind the interfaces of fairseq's criterions and generator."""

import sys
from typing import Any

from fairseq.models import FairseqEncoder, FairseqIncrementalDecoder
from torch import Tensor

from fairseq_plugins.dataset import Sample
from fairseq_plugins.model import GraphModel
from gcn_nmt.data.collation import Batch
from gcn_nmt.models.decoders.base import DecoderState, TranslationModel
from gcn_nmt.models.decoders.config import TranslationModelConfig

NetOutput = tuple[Tensor, dict[str, list[Tensor]]]
"""The logits, and the attention weights under `attn`."""


class FairseqTranslationModel(GraphModel):
    """`encoder` and `decoder` are views of `network`, and have no parameters."""

    def __init__(self, config: TranslationModelConfig, network: TranslationModel) -> None:
        super().__init__(config, network)
        self.encoder = _EncoderView(network)
        self.decoder = _DecoderView(network)
        if config.seq2seq_architecture:
            self._configure_fine_tuning()

    def forward(
        self, sample: Sample | None = None, label_smoothing: float = 0.0, **net_input: Any
    ) -> NetOutput | dict[str, Tensor]:
        """Return the losses of `sample`, or the logits of `net_input` for fairseq's criterions."""
        if sample is not None:
            return super().forward(sample, label_smoothing)
        prev_output_tokens = net_input.pop("prev_output_tokens")
        return self.decoder(prev_output_tokens, self.encoder(**net_input))

    def get_normalized_probs(
        self, net_output: NetOutput, log_probs: bool, sample: Any = None
    ) -> Tensor:
        logits = net_output[0].float()
        return logits.log_softmax(-1) if log_probs else logits.softmax(-1)

    def max_decoder_positions(self) -> int:
        return sys.maxsize


class _EncoderView(FairseqEncoder):
    def __init__(self, network: TranslationModel) -> None:
        super().__init__(None)
        self.encode = network.encode  # a method, so that the weights are registered only once

    def forward(self, batch: Batch, **_: Tensor) -> DecoderState:
        return self.encode(batch)

    def reorder_encoder_out(self, state: DecoderState, order: Tensor) -> DecoderState:
        return _reorder_state(state, order)


class _DecoderView(FairseqIncrementalDecoder):
    def __init__(self, network: TranslationModel) -> None:
        super().__init__(None)
        self.decode = network.decode
        self.compute_logits = network.compute_logits

    def forward(
        self, prev_output_tokens: Tensor, encoder_out: DecoderState, incremental_state: Any = None
    ) -> NetOutput:
        if incremental_state is None:
            output = self.decode(prev_output_tokens, encoder_out)
        else:
            state = incremental_state.get("state", encoder_out)
            output = self.decode(prev_output_tokens[:, -1:], state)
            incremental_state["state"] = output.state
        return self.compute_logits(output.outputs), {"attn": [output.attention.mean(1)]}

    def reorder_incremental_state(self, incremental_state: Any, order: Tensor) -> None:
        incremental_state["state"] = _reorder_state(incremental_state["state"], order)


def _reorder_state(state: DecoderState, order: Tensor) -> DecoderState:
    """Select the rows `order`. To fairseq's generator, each hypothesis is a separate sentence."""
    return DecoderState(tuple(tensor[order] for tensor in state.sentences), state.hypotheses[order])
