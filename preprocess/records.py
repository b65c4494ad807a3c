"""Data directories with one JSON Lines file per split, as a `RecordEncoder` reads them.

They store words rather than token ids, so one directory serves any vocabulary. A minimal preparer:

    def prepare(files, destination):
        with replace_directory_atomically(destination, files) as staging_directory:
            records = {split: read_records(paths) for split, paths in files.items()}
            write_record_directory(staging_directory, build_schema(records["train"]), records)
        return DatasetDirectory.open(destination)
"""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gcn_nmt.data.directory import DatasetDirectory
from gcn_nmt.data.schema import Schema


def write_record_directory[Record](
    path: Path,
    schema: Schema,
    records: Mapping[str, Sequence[Record]],
    format_record: Callable[[Record], str] = json.dumps,
    statistics: dict[str, dict[str, Any]] | None = None,
) -> None:
    """Write `SPLIT.jsonl` for each split, and the manifest.

    Args:
        path: An empty directory, as `preprocess.staging.replace_directory_atomically` yields.
        schema: The task's name and label sets.
        records: The records of each split.
        format_record: Returns one line of JSON, with or without a line feed.
        statistics: The manifest's entry for each split. The default is its number of `examples`.
    """
    for split, split_records in records.items():
        with (path / f"{split}.jsonl").open("w", encoding="utf-8", newline="") as file:
            for record in split_records:
                file.write(format_record(record).removesuffix("\n") + "\n")
    if statistics is None:
        statistics = {split: {"examples": len(records[split])} for split in records}
    DatasetDirectory(path, schema, statistics).write_manifest()


def describe_counts(directory: DatasetDirectory) -> str:
    """Return a line for each split of `directory`, with the integers among its statistics."""
    lines = []
    for split, statistics in directory.splits.items():
        counts = [f"{n:,} {name}" for name, n in statistics.items() if isinstance(n, int)]
        lines.append(f"{split}: {', '.join(counts)}")
    return "\n".join(lines)
