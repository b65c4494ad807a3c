"""fairseq's `from_pretrained` passes a task only token ids, and ignores the task's `build_bpe`."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from fairseq import hub_utils
from fairseq.dataclass.configs import GenerationConfig
from fairseq.hub_utils import GeneratorHubInterface
from torch import Tensor

from fairseq_plugins.dataset import Sample
from fairseq_plugins.task import GraphTask
from fairseq_plugins.translation import OUTPUT_LIMIT, GraphTranslationTask
from gcn_nmt.errors import InputError


def patch_hub_interface() -> None:
    """Make `from_pretrained` return a `PlainTextHubInterface`."""
    hub_utils.GeneratorHubInterface = PlainTextHubInterface


class PlainTextHubInterface(GeneratorHubInterface):
    """Translates plain text as `fairseq-interactive` does, on one of our data directories."""

    def __init__(self, cfg: Any, task: Any, models: Any) -> None:
        if isinstance(task, GraphTask) and not isinstance(task, GraphTranslationTask):
            raise InputError(
                f"from_pretrained only translates, and the checkpoint is for {task.spec.name}; "
                "load it with gcn_nmt"
            )
        super().__init__(cfg, task, models)
        self._annotates = getattr(task, "model_config", None) is not None
        if isinstance(task, GraphTranslationTask) and task.directory:
            self.bpe = task.build_bpe(cfg.bpe)
            for name, limit in OUTPUT_LIMIT.items():
                if cfg.generation[name] == getattr(GenerationConfig, name):
                    cfg.generation[name] = limit

    def encode(self, sentence: str) -> Tensor:
        """Return the token ids of `sentence`, with the text as their attribute `source_text`."""
        token_ids = super().encode(sentence)
        token_ids.source_text = sentence
        return token_ids

    def generate(self, tokenized_sentences: Any, *args: Any, **kwargs: Any) -> Any:
        is_single = torch.is_tensor(tokenized_sentences) and tokenized_sentences.dim() == 1
        if self._annotates and is_single:  # fairseq's `unsqueeze` would lose `source_text`
            return super().generate([tokenized_sentences], *args, **kwargs)[0]
        return super().generate(tokenized_sentences, *args, **kwargs)

    def _build_batches(self, tokens: Sequence[Any], skips_invalid_sizes: bool) -> Iterator[Sample]:
        if not self._annotates:
            return super()._build_batches(tokens, skips_invalid_sizes)
        if not all(hasattr(token_ids, "source_text") for token_ids in tokens):
            raise InputError("the model annotates the source text; pass the results of encode")
        lines = [token_ids.source_text for token_ids in tokens]
        sources, lengths = self.task.get_interactive_tokens_and_lengths(lines, None)
        iterator = self.task.get_batch_iterator(
            dataset=self.task.build_dataset_for_inference(sources, lengths),
            max_tokens=self.cfg.dataset.max_tokens,
            max_sentences=self.cfg.dataset.batch_size,
        )
        return iterator.next_epoch_itr(shuffle=False)
