"""Measure the CPU time and the peak memory of each corpus reader, on a corpus and on ten copies.

    python benchmarks/readers.py DATA_DIRECTORY

Each measurement is a new process, which discards the records that it reads.
"""

import gzip
import json
import resource
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from gcn_nmt.formats.questions import read_questions
from gcn_nmt.formats.relation_corpus import read_relation_corpus
from gcn_nmt.formats.sentences import read_sentences
from gcn_nmt.formats.tagged import read_tagged_sentences
from gcn_nmt.graphs.entity_text import EntityText

COPY_COUNTS = (1, 10)
QUESTION_COUNT = 500
DOCUMENTS_PER_QUESTION = 14  # about WikiHop's mean
SENTENCES_PER_DOCUMENT = 4

type Reader = Callable[[Path], Iterable[object]]
type Writer = Callable[[Path, int], None]
"""Writes a number of copies of a corpus to a path."""


def write_copies(text: str, path: Path, copy_count: int) -> None:
    path.write_text((text + "\n") * copy_count, encoding="utf-8")


def write_array(records: list[object], path: Path, copy_count: int) -> None:
    path.write_text(json.dumps(records * copy_count), encoding="utf-8")


def write_brat(texts: list[EntityText], directory: Path, copy_count: int) -> None:
    directory.mkdir(exist_ok=True)
    for index, record in enumerate(texts * copy_count):
        lines = [
            f"T{number}\t{mention.type} {mention.start} {mention.end}\t{mention.text}\n"
            for number, mention in enumerate(record.entities, 1)
        ]
        (directory / f"{index}.ann").write_text("".join(lines), encoding="utf-8")
        (directory / f"{index}.txt").write_text(record.text, encoding="utf-8")


def list_cases(data_directory: Path) -> dict[str, tuple[Reader, Writer]]:
    """Return the reader and the writer of each file name."""

    def read_corpus(name: str) -> str:
        return gzip.decompress((data_directory / name).read_bytes()).decode()

    conll04_name = "conll04/train.json.gz"
    texts = list(map(EntityText.from_sentence, read_relation_corpus(data_directory / conll04_name)))
    offset_lines = [
        json.dumps({"text": record.text, "spans": [mention[:3] for mention in record.entities]})
        for record in texts
    ]
    document = " ".join(record.text for record in texts[:SENTENCES_PER_DOCUMENT])
    supports = [document] * DOCUMENTS_PER_QUESTION
    question = {"query": "r a", "candidates": ["a"], "supports": supports}
    columns = read_corpus("wnut17/train.conll.gz")
    graphs = read_corpus("amr/amr-bank-struct-v3.0.txt.gz")
    return {
        "columns.conll": (read_tagged_sentences, partial(write_copies, columns)),
        "offsets.jsonl": (read_tagged_sentences, partial(write_copies, "\n".join(offset_lines))),
        "conll04.json": (
            read_relation_corpus,
            partial(write_array, json.loads(read_corpus(conll04_name))),
        ),
        "dygie.jsonl": (
            read_relation_corpus,
            partial(write_copies, read_corpus("scierc/train.jsonl.gz")),
        ),
        "brat": (read_relation_corpus, partial(write_brat, texts)),
        "graphs.amr": (read_sentences, partial(write_copies, graphs)),
        "questions.json": (read_questions, partial(write_array, [question] * QUESTION_COUNT)),
    }


def measure_reader(read: Reader, path: Path) -> str:
    """Read `path`, and return the record count, the CPU time and this process's peak memory."""
    start_time = time.process_time()
    record_count = sum(1 for _ in read(path))
    seconds = time.process_time() - start_time
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return f"{record_count:7,} records {seconds:6.2f} s {megabytes:5.0f} MB"


def main(data_directory: Path) -> None:
    context = get_context("forkserver")  # a process inherits the peak memory of its parent
    pool = ProcessPoolExecutor(1, context, max_tasks_per_child=1)
    with TemporaryDirectory() as directory, pool:
        for name, (read, write) in list_cases(data_directory).items():
            path = Path(directory, name)
            for copy_count in COPY_COUNTS:
                write(path, copy_count)
                print(f"{name:16}{pool.submit(measure_reader, read, path).result()}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
