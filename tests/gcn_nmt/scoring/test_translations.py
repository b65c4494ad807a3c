import gc
import tracemalloc

import pytest
import sacrebleu

from gcn_nmt import InputError
from gcn_nmt.formats.fairseq_output import read_system_output
from gcn_nmt.reports.comparison import Comparison
from gcn_nmt.scoring.bleu import compute_bleu, count_bleu_statistics
from gcn_nmt.scoring.translations import score_translations


def format_generated(example_id, *hypotheses):
    """Return what fairseq-generate prints for one example."""
    lines = [f"S-{example_id}\tsource", f"T-{example_id}\ttarget"]
    for hypothesis in hypotheses:
        lines += [f"{kind}-{example_id}\t-0.5\t{hypothesis}" for kind in "HDP"]
    return "".join(line + "\n" for line in lines)


def test_bleu_from_summed_counts_equals_sacrebleu():
    hypotheses = ["Ein Hund rennt über das Gras.", "Zwei Kinder, ein Ball."]
    references = ["Ein Hund rennt über die Wiese.", "Zwei Kinder spielen Ball."]
    first_counts = count_bleu_statistics(hypotheses[:1], references[:1])
    second_counts = count_bleu_statistics(hypotheses[1:], references[1:])
    totals = list(map(sum, zip(first_counts, second_counts, strict=True)))
    assert compute_bleu(totals) == sacrebleu.corpus_bleu(hypotheses, [references]).score
    with pytest.raises(InputError, match="2 hypotheses but 1"):
        count_bleu_statistics(hypotheses, references[:1])


def test_bleu_of_a_comparison_equals_sacrebleu(tmp_path):
    references = ["a b c d e", "", "f g, h i."]
    hypotheses = ["a b c d", "z", "f g, h"]
    for name, lines in {"gold": references, "first": hypotheses, "second": [*"abc"]}.items():
        (tmp_path / name).write_text("\n".join(lines))
    systems = {name: [tmp_path / name] for name in ("first", "second")}
    comparison = Comparison.from_paths("translation", tmp_path / "gold", systems)
    expected = sacrebleu.corpus_bleu(hypotheses, [references]).score
    assert comparison.system_scores["first"].mean == expected > 0


def test_bleu_statistics_keep_no_lines_in_memory():
    lines = [f"{index} " + "Wort " * 50 for index in range(200)]
    count_bleu_statistics(lines[:1], lines[:1])
    tracemalloc.start()
    count_bleu_statistics(lines, lines)
    gc.collect()
    retained_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert retained_bytes < 20_000


def test_score_translations_warns_if_only_one_file_has_decomposed_accents(tmp_path, caplog):
    (tmp_path / "composed").write_text("\u00fcber das Gras\n", encoding="utf-8")
    (tmp_path / "decomposed").write_text("u\u0308ber das Gras\n", encoding="utf-8")
    score_translations(tmp_path / "decomposed", tmp_path / "decomposed")
    assert not caplog.text
    score_translations(tmp_path / "composed", tmp_path / "decomposed")
    assert "not in Unicode form NFC" in caplog.text


def test_system_output_joins_shards_and_takes_the_best_hypothesis(tmp_path):
    first_shard = format_generated(2, "c", "worse") + format_generated(0, "a", "worse")
    second_shard = format_generated(1, "b", "worse")
    (tmp_path / "output").write_text(first_shard + "Generate test with beam=5\n" + second_shard)
    assert read_system_output(tmp_path / "output") == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((format_generated(0, "a") + format_generated(1, "b")) * 2, "D-0 twice"),
        (format_generated(0, "a") * 2, "D-0 twice"),
        ("D-0\t-1\ta\nD-1\t-1\tb\nD-0\t-1\ta\n", "D-0 twice"),
        (format_generated(1, "b"), "no line D-0"),
        ("H-0\t-0.5\ta\n", "no D- lines"),
    ],
)
def test_system_output_with_repeated_or_missing_ids_is_refused(tmp_path, text, message):
    (tmp_path / "output").write_text(text)
    with pytest.raises(InputError, match=message):
        read_system_output(tmp_path / "output")


def test_score_translations_warns_of_subwords_and_escapes(tmp_path, caplog):
    (tmp_path / "gold").write_text("It &apos;s a kennel\nYes\n")
    (tmp_path / "pred").write_text("It's a ken@@ nel\nYes\n")
    score_translations(tmp_path / "gold", tmp_path / "pred")
    gold_message, prediction_message = caplog.messages
    assert gold_message.startswith(f"1 of 2 lines in {tmp_path / 'gold'} contain '&apos;'")
    assert prediction_message.startswith(f"1 of 2 lines in {tmp_path / 'pred'} contain '@@ '")


@pytest.mark.parametrize("table_name", ["gold", "pred"])
def test_score_translations_refuses_a_table(tmp_path, table_name):
    for name in ("gold", "pred"):
        (tmp_path / name).write_text("Ein Hund.\nEine Katze.\n")
    (tmp_path / table_name).write_text("A dog.\tEin Hund.\nA cat.\tEine Katze.\n")
    with pytest.raises(InputError, match=f"{table_name} is a tab-separated table"):
        score_translations(tmp_path / "gold", tmp_path / "pred")


def test_score_translations_warns_of_a_probable_table(tmp_path, caplog):
    (tmp_path / "gold").write_text("Ein Hund.\nEine Katze.\n")
    (tmp_path / "pred").write_text("1;Ein Hund.\n2;Eine Katze.\n")
    score_translations(tmp_path / "gold", tmp_path / "pred")
    assert "pred seems to be a semicolon-separated table" in caplog.text
