"""Source sentences, and optionally their targets, as examples and batches."""

from collections.abc import Sequence

from gcn_nmt.data.collation import Batch, pad_sequences
from gcn_nmt.data.examples import Example, encode_graphs, encode_tags
from gcn_nmt.graphs.sentence import Sentence
from gcn_nmt.models.decoders.base import shift_right
from gcn_nmt.models.head import ExampleEncoder

TARGET = "token_ids"
"""The key of the target tokens in `Example.targets`, and once padded, in `Batch.targets`."""


class TranslationEncoder(ExampleEncoder):
    """Its examples depend on the schema alone."""

    def encode_example(self, sentence: Sentence) -> Example:
        """Encode a source `sentence`."""
        schema = self.schema
        return Example(
            schema.source_tokenizer.encode_sentence(sentence),
            encode_graphs(sentence, schema.graphs, schema.labels),
            encode_tags(sentence, schema.tags, schema.labels),
        )

    def collate(self, examples: Sequence[Example]) -> Batch:
        """Join `examples`. With targets, add the decoder's input and the index of the loss."""
        batch = super().collate(examples)
        if TARGET in batch["targets"]:
            tokenizer = self.schema.target_tokenizer
            rows = [example.targets[TARGET] for example in examples]
            target = pad_sequences(rows, tokenizer.pad_id)
            has_loss = (target != tokenizer.pad_id) & (target < tokenizer.output_size)
            batch["targets"] = {
                TARGET: target,
                "prev_output_tokens": shift_right(target, tokenizer.eos_id),
                "token_index": has_loss.flatten().nonzero()[:, 0],
            }
        return batch
