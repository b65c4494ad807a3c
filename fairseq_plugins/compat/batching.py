"""fairseq drops the last batch unless its size is a `--required-batch-size-multiple`.

That flag is 8 by default, so the longest sentences of a test set are silently omitted. fairseq
also assigns whole batches to shards, and `fairseq-generate` fails on a shard that gets none.
"""

from typing import Any

from fairseq.tasks import FairseqTask

from gcn_nmt.errors import InputError


class KeepLastBatchTask(FairseqTask):
    """A task that validates and generates on every sentence of a split."""

    from_checkpoint = False
    """Whether the command generates or validates, and does not train."""

    def get_batch_iterator(self, dataset: Any, **options: Any) -> Any:
        if "grouped_shuffling" not in options:  # only the trainer's call for training passes it
            options["required_batch_size_multiple"] = 1
        shard_count = options.get("num_shards", 1)
        if self.from_checkpoint and shard_count > 1:
            shard_size = len(dataset) // shard_count
            if shard_size == 0:
                raise InputError(
                    f"--num-shards is {shard_count}; expected at most {len(dataset)}, "
                    "the number of examples in the split"
                )
            options["max_sentences"] = min(options["max_sentences"] or shard_size, shard_size)
        return super().get_batch_iterator(dataset, **options)
