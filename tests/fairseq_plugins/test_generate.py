import re

import pytest
from fairseq_cli import generate as generate_command

from gcn_nmt.errors import InputError

TEST_SIZE = 41


@pytest.fixture(scope="module")
def best_checkpoint(trained):
    return trained / "checkpoint_best.pt"


@pytest.fixture
def generate(parse_flags, best_checkpoint, capsys):
    """Run the `main` of `fairseq-generate` in this process, and return its standard output."""

    def run_generation(data, *flags, path=best_checkpoint):
        args = parse_flags(
            "--path", path, "--precision=fp32", *flags, data=data, command="generate"
        )
        capsys.readouterr()
        generate_command.main(args)
        return capsys.readouterr().out

    return run_generation


@pytest.fixture(scope="module")
def default_output(run, toy, best_checkpoint):
    """The standard output of the installed command, with the default search."""
    completed_process = run("fairseq-generate", toy, "--path", best_checkpoint, "--precision=fp32")
    assert "Warning" not in completed_process.stderr
    return completed_process.stdout


def parse_translations(stdout):
    """Map the id of each `D-` line, in ascending order, to its score and text."""
    translations = {}
    for sentence_id, score, text in re.findall(r"^D-(\d+)\t(\S+)\t(.*)$", stdout, re.MULTILINE):
        translations[int(sentence_id)] = float(score), text
    return dict(sorted(translations.items()))


def parse_scores(stdout):
    return [score for score, _ in parse_translations(stdout).values()]


def parse_texts(stdout):
    return [text for _, text in parse_translations(stdout).values()]


def parse_bleu(stdout):
    return float(re.search(r"Generate .*BLEU = ([\d.]+)", stdout)[1])


def compute_accuracy(stdout, data):
    references = (data / "test.reference.txt").read_text().splitlines()
    pairs = zip(parse_texts(stdout), references, strict=True)
    return sum(text == reference for text, reference in pairs) / len(references)


def test_toy_task_is_learned_only_with_arcs(default_output, generate, train, toy, tmp_path):
    assert compute_accuracy(default_output, toy) >= 0.95
    train(tmp_path, "--graph-layers", "none", "--dropout", "0", "--max-epoch", "8")
    assert compute_accuracy(generate(toy, path=tmp_path / "checkpoint_best.pt"), toy) <= 0.2


def test_changed_arc_changes_only_its_sentence(default_output, generate, make_toy):
    def move_arcs(pairs):
        for index, graph in ((0, "syn"), (1, "sem")):
            [arc] = pairs[index][0]["graphs"][graph]
            arc[0] = (arc[0] + 1) % 6

    before = parse_translations(default_output)
    after = parse_translations(generate(make_toy(move_arcs)))
    assert [index for index in before if abs(before[index][0] - after[index][0]) > 1e-5] == [0, 1]
    assert [index for index in before if before[index][1] != after[index][1]] == [0, 1]


def test_unusual_lines_keep_order_and_bleu_equals_sacrebleu(generate, make_toy, run):
    unusual_target = "erst\xa0a,\t<unk> ▁ dann  猫\r&amp;."

    def add_unusual_lines(pairs):
        pairs[1] = {"words": []}, ""
        pairs[2] = {"words": ["a", "?", "b"]}, unusual_target
        pairs[3] = {"words": ["A", "b", "c", "?"] * 500}, "lang"

    data = make_toy(add_unusual_lines)
    stdout = generate(data, "--scoring", "sacrebleu")
    texts = parse_texts(stdout)
    assert len(texts) == TEST_SIZE
    assert texts[3].count("erst") == 500  # one translation for each chunk of the long line
    assert f"T-2\t{unusual_target}\n" in stdout
    hypotheses = "".join(text + "\n" for text in texts).encode()
    expected = run("sacrebleu", data.parent / "test.de", "-b", "-w", "2", input=hypotheses).stdout
    assert 0 < parse_bleu(stdout) == float(expected) < 100


def test_score_is_same_alone_and_in_padded_batch(generate, make_toy):
    def vary_lengths(pairs):
        for index, (source, _) in enumerate(pairs):
            source["words"] += ["a"] * (index % 7)

    data = make_toy(vary_lengths)
    expected = parse_scores(generate(data, "--batch-size", "1"))
    assert parse_scores(generate(data)) == pytest.approx(expected, abs=1e-5)


def test_score_reference_agrees_with_search(default_output, generate, toy):
    searched = parse_translations(default_output)
    forced = parse_translations(generate(toy, "--score-reference"))
    correct_ids = [index for index in searched if searched[index][1] == forced[index][1]]
    assert len(correct_ids) > 30
    expected = [searched[index][0] for index in correct_ids]
    assert [forced[index][0] for index in correct_ids] == pytest.approx(expected, abs=1e-4)


def test_shards_partition_split(default_output, generate, toy):
    texts = {}
    for shard_id in range(3):
        shard = parse_translations(generate(toy, "--num-shards", 3, "--shard-id", shard_id))
        assert shard
        assert not shard.keys() & texts.keys()
        texts |= {index: text for index, (_, text) in shard.items()}
    assert texts == dict(enumerate(parse_texts(default_output)))
    with pytest.raises(InputError, match=f"--num-shards is 50; expected at most {TEST_SIZE}"):
        generate(toy, "--num-shards", 50)


@pytest.mark.parametrize(
    "flags",
    [
        "--match-source-len",
        "--diverse-beam-groups 2 --beam 4 --nbest 4 --diverse-beam-strength 20",
        "--diversity-rate 0.5 --nbest 2",
        "--print-alignment soft",
        "--score-reference --print-alignment",
        "--model-overrides {'graph_control':'random'}",
    ],
)
def test_generation_flag_changes_output(flags, default_output, generate, toy):
    def select_result_lines(stdout):
        return sorted(re.findall(r"^([DA]-\d+)\t(?:-?\d\.\S+\t)?(.*)$", stdout, re.MULTILINE))

    stdout = generate(toy, *flags.split())
    assert len(parse_texts(stdout)) == TEST_SIZE
    assert select_result_lines(stdout) != select_result_lines(default_output)


def test_validation_bleu_is_that_of_greedy_search(generate, train, toy, tmp_path, run):
    log = train(tmp_path, "--max-epoch", "1").stdout
    actual = float(re.search(r'"valid_bleu": "?([\d.]+)', log)[1])
    path = tmp_path / "checkpoint_best.pt"
    expected = parse_bleu(generate(toy, "--gen-subset", "valid", "--beam", "1", path=path))
    assert 0 < actual == expected
    assert f"bleu {actual:g}" in run("fairseq-validate", toy, "--path", path).stdout


def test_data_with_other_vocabulary_is_refused(generate, make_toy):
    with pytest.raises(InputError, match="another vocabulary"):
        generate(make_toy(seed=5))


def test_missing_or_truncated_checkpoint_is_named(run, toy, best_checkpoint, tmp_path):
    path = tmp_path / "model.pt"
    command = ["fairseq-generate", toy, "--path", path]
    assert "not found" in run(*command, succeeds=False).stderr
    path.write_bytes(best_checkpoint.read_bytes()[:50_000])
    assert "model.pt is damaged" in run(*command, succeeds=False).stderr
