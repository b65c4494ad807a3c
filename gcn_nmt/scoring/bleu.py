"""sacreBLEU with its default settings, as counts that can be summed over batches and ranks."""

from collections.abc import Sequence

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sacrebleu.tokenizers.tokenizer_re import TokenizerRegexp

from gcn_nmt.errors import InputError

_MAX_NGRAM_ORDER = 4


def count_bleu_statistics(hypotheses: Sequence[str], references: Sequence[str]) -> list[int]:
    """Return the total lengths of `hypotheses` and `references`, the number of matching n-grams of
    each order, and the number of hypothesis n-grams of each order.
    """
    if len(hypotheses) != len(references):
        raise InputError(
            f"{len(hypotheses)} hypotheses but {len(references)} references; "
            "expected one hypothesis for each reference"
        )
    score = BLEU(force=True).corpus_score(hypotheses, [references])
    # sacreBLEU caches tokenized lines, which would keep every validation's output in memory.
    for tokenizer in (Tokenizer13a, TokenizerRegexp):
        tokenizer.__call__.cache_clear()
    return [score.sys_len, score.ref_len, *score.counts, *score.totals]


def compute_bleu(counts: Sequence[float]) -> float:
    """Return BLEU from the result of `count_bleu_statistics`, or from a sum of such results."""
    hypothesis_length, reference_length, *ngram_counts = map(int, counts)
    matching_ngrams = ngram_counts[:_MAX_NGRAM_ORDER]
    total_ngrams = ngram_counts[_MAX_NGRAM_ORDER:]
    return BLEU.compute_bleu(
        matching_ngrams, total_ngrams, hypothesis_length, reference_length, smooth_method="exp"
    ).score
