"""The log probabilities of the next token, over the whole vocabulary or over a shortlist.

With a shortlist, the columns of a sentence are the frequent tokens and then its own translations.
The first part is one product for the batch, and the second a small one for each sentence. So the
cost and the result of a sentence do not depend on the other sentences' candidates.

Shapes: B sentences, K hypotheses of each, D hidden size, C columns, L translations of a sentence.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gcn_nmt.data.shortlist import NO_TOKEN, Shortlist
from gcn_nmt.layers.linear import linear, matmul_fp32
from gcn_nmt.models.candidates import BLOCK_SIZE
from gcn_nmt.models.decoders.base import TranslationModel


class OutputScorer:
    """Scores every token for an ensemble of `models`. A token's column is its id."""

    def __init__(self, models: Sequence[TranslationModel]) -> None:
        self._models = models

    def compute_log_probabilities(
        self, outputs: Sequence[Tensor], rows: slice, temperature: float
    ) -> Tensor:
        """Return [rows, K, C] from each model's decoder `outputs` [B, K, D]."""
        model_scores = []
        for model_index, output in enumerate(outputs):
            logits = self._compute_logits(model_index, output[rows], rows)
            if temperature != 1:
                logits = logits / temperature
            model_scores.append(logits.log_softmax(-1))
        if len(model_scores) == 1:
            return model_scores[0]
        return torch.stack(model_scores).logsumexp(0) - math.log(len(model_scores))

    def get_token_ids(self, columns: Tensor) -> Tensor:
        """Return the token in each of `columns` [B, *]. A special token's column is its id."""
        return columns

    def select_sentences(self, select_rows: Callable[[Tensor], Tensor]) -> None:
        """Apply `select_rows` to every tensor that has a row for each sentence."""

    def _compute_logits(self, model_index: int, output: Tensor, rows: slice) -> Tensor:
        return self._models[model_index].compute_logits(output)


class ShortlistScorer(OutputScorer):
    """Scores only the candidates that `shortlist` has for each row of `source_ids` [B, S]."""

    def __init__(
        self, models: Sequence[TranslationModel], shortlist: Shortlist, source_ids: Tensor
    ) -> None:
        super().__init__(models)
        device = source_ids.device
        frequent_ids = torch.tensor(shortlist.frequent_ids, dtype=torch.long, device=device)
        host_ids = shortlist.select_translations(source_ids.cpu().numpy())
        padding = -(len(frequent_ids) + host_ids.shape[1]) % BLOCK_SIZE
        host_ids = np.pad(host_ids, ((0, 0), (0, padding)), constant_values=NO_TOKEN)
        translation_ids = torch.from_numpy(host_ids).to(device)
        additive_mask = torch.where(translation_ids == NO_TOKEN, -torch.inf, 0.0)
        translation_ids = translation_ids.clamp(min=0)
        self._token_ids = torch.cat([frequent_ids.expand(len(host_ids), -1), translation_ids], 1)
        self._frequent_layers: list[tuple[Tensor, Tensor | None]] = []
        self._weights = []  # each [B, D, L], in which the product is twice as fast as in [B, L, D]
        self._biases = []  # each [B, L]
        for model in models:
            weight, bias = model.output_layer
            frequent_weight = nn.Parameter(weight[frequent_ids], False)  # which int8 requires
            if bias is None:
                self._frequent_layers.append((frequent_weight, None))
                self._biases.append(additive_mask.clone())
            else:
                self._frequent_layers.append((frequent_weight, bias[frequent_ids]))
                self._biases.append(additive_mask + bias[translation_ids])
            self._weights.append(F.embedding(translation_ids, weight).float().mT.contiguous())

    def get_token_ids(self, columns: Tensor) -> Tensor:
        return self._token_ids.gather(1, columns)

    def select_sentences(self, select_rows: Callable[[Tensor], Tensor]) -> None:
        self._token_ids = select_rows(self._token_ids)
        self._weights = list(map(select_rows, self._weights))
        self._biases = list(map(select_rows, self._biases))

    def _compute_logits(self, model_index: int, output: Tensor, rows: slice) -> Tensor:
        frequent_logits = linear(output, *self._frequent_layers[model_index])
        translation_logits = matmul_fp32(output, self._weights[model_index][rows])
        translation_logits += self._biases[model_index][rows, None]
        return torch.cat([frequent_logits.float(), translation_logits], -1)
