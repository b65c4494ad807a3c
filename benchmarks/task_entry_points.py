"""Time the commands and Python calls of tagging, end-to-end relations, questions and shipping.

    python benchmarks/task_entry_points.py TEXT QUESTIONS TAGGER RELATIONS ANSWERER

The last three are checkpoints, which all.sh trains. Each entry point runs on one record and on
500. A command's time includes its startup, and a call's does not.
"""

import sys
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from entry_points import LINE_COUNT, compare_times
from harness import describe_hardware, write_lines

from gcn_nmt import QuestionAnswerer, RelationExtractor, Tagger
from gcn_nmt.formats.questions import read_questions
from gcn_nmt.formats.text import read_text


def time_text_tasks(text: Path, tagger_path: Path, relation_path: Path) -> None:
    """Time tagging and end-to-end relation extraction on the lines of `text`."""
    lines = list(read_text(text))
    tagger = Tagger.load(tagger_path)
    extractor = RelationExtractor.load(relation_path, entities=tagger_path)
    compare_times("Tagger", partial(tagger, lines))
    compare_times("find_relations", lambda: list(extractor.find_relations(lines)))
    tags = text.with_name("tags.jsonl")
    compare_times("tag", ["gcn-nmt", "tag", text, "--path", tagger_path, "-o", tags])
    compare_times("score tags", ["gcn-nmt", "score", "tags", "--gold", tags, "--pred", tags])
    extract = ["gcn-nmt", "extract", text, "--path", relation_path, "--entities", tagger_path]
    compare_times("extract --entities", extract)


def time_questions(questions: Path, answerer_path: Path) -> None:
    """Time answering the file `questions`, and scoring the answers."""
    answerer = QuestionAnswerer.load(answerer_path)
    compare_times("QuestionAnswerer", partial(answerer, list(read_questions(questions))))
    answers = questions.with_name("answers.jsonl")
    answer = ["gcn-nmt", "answer", questions, "--path", answerer_path, "-o", answers]
    compare_times("answer", answer)
    compare_times("score qa", ["gcn-nmt", "score", "qa", "--gold", questions, "--pred", answers])


def main(directory: Path, text: Path, questions: Path, *checkpoints: Path) -> None:
    tagger_path, relation_path, answerer_path = checkpoints
    print(describe_hardware())
    for record_count in (1, LINE_COUNT):
        print(f"records: {record_count}")
        lines = write_lines(directory / "text", islice(read_text(text), record_count))
        time_text_tasks(lines, tagger_path, relation_path)
        records = islice(read_text(questions), record_count)
        time_questions(write_lines(directory / "questions.jsonl", records), answerer_path)
    print("one checkpoint or sentence")
    compare_times("info", ["gcn-nmt", "info", tagger_path])
    export = ["gcn-nmt", "export", tagger_path, "-o", directory / "model.safetensors"]
    compare_times("export, safetensors", export)
    compare_times("show, PNG", ["gcn-nmt", "show", lines, "--line=1", "-o", directory / "a.png"])


if __name__ == "__main__":
    with TemporaryDirectory() as directory_name:
        main(Path(directory_name), *map(Path, sys.argv[1:]))
