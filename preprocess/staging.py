"""Replacement of a data directory that loses no file of the user's, even if it is interrupted.

New files are written to a staging directory. While they are moved into the destination, it has no
manifest, and a journal lists the files that belong to the old or the new data.
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path

from gcn_nmt.data.directory import (
    MANIFEST_ERRORS,
    MANIFEST_FILE_NAME,
    STAGING_DIRECTORY,
    lock_manifest,
    read_manifest,
)
from gcn_nmt.errors import InputError
from gcn_nmt.io.atomic_write import write_atomically
from gcn_nmt.io.locks import LOCK_FILE_NAME, lock_directory
from gcn_nmt.io.overwrite_guard import require_distinct_output

type FilesBySplit = Mapping[str, Sequence[Path]]
"""The input files of each split, such as `train`."""


@contextmanager
def replace_directory_atomically(destination: Path, files: FilesBySplit) -> Iterator[Path]:
    """Lock `destination`, and yield an empty directory whose files then replace its data.

    If the block raises an error, the old data is unchanged. Files that the old manifest does not
    list are never modified.

    Args:
        destination: A new or empty directory, or a data directory.
        files: The input files of every split that will be written.

    Raises:
        InputError: If `destination` is in use, or if replacing it would overwrite one of `files`,
            overwrite a file that its manifest does not list, or delete one of its splits.
    """
    with replace_directories_atomically([destination], files) as (staging_directory,):
        yield staging_directory


@contextmanager
def replace_directories_atomically(
    destinations: Sequence[Path], files: FilesBySplit
) -> Iterator[list[Path]]:
    """Like `replace_directory_atomically`, but replace no directory unless all can be replaced."""
    with ExitStack() as stack:
        replacements = []
        for destination in destinations:
            replacement = _Replacement(destination)
            stack.enter_context(replacement.begin(files))
            replacements.append(replacement)
        yield [replacement.staging_directory for replacement in replacements]
        for replacement in replacements:
            replacement.check_new_files()
        for replacement in replacements:
            replacement.commit()


class _Replacement:
    """The steps that replace the data in one directory."""

    def __init__(self, destination: Path) -> None:
        self._destination = destination
        self._work_directory = destination / STAGING_DIRECTORY
        self._journal = self._work_directory / "journal.json"
        self.staging_directory = self._work_directory / "data"
        self._old_names: set[str] = set()
        self._old_splits: list[str] = []

    @contextmanager
    def begin(self, files: FilesBySplit) -> Iterator[None]:
        """Hold the locks, and provide an empty staging directory."""
        self._read_old_data()
        self._require_data_directory()  # first, so that no lock file is left in another directory
        with ExitStack() as stack:
            stack.enter_context(lock_directory(self._destination, "--destdir"))
            self._read_old_data()  # another process may have finished in the meantime
            if self._old_splits:
                stack.enter_context(lock_manifest(self._destination, exclusive=True))
            self._check_old_data(files)
            stack.callback(self._remove_staging_directory)
            shutil.rmtree(self.staging_directory, ignore_errors=True)
            self.staging_directory.mkdir(parents=True)
            yield

    def check_new_files(self) -> None:
        """Raise `InputError` if a staged file has the name of a file of the user's."""
        for name in sorted(_list_names(self.staging_directory) - self._old_names):
            path = self._destination / name
            if path.exists(follow_symlinks=False):
                raise InputError(
                    f"{path} was not written by gcn-nmt prepare, and would be overwritten; "
                    "move it, or specify another --destdir"
                )

    def commit(self) -> None:
        """Delete the old files, and move the staged ones into the destination."""
        new_names = _list_names(self.staging_directory)
        with write_atomically(self._journal) as temporary_path:
            temporary_path.write_text(json.dumps(sorted(self._old_names | new_names)), "utf-8")
        (self._destination / MANIFEST_FILE_NAME).unlink(missing_ok=True)
        for path in self._list_old_files():
            path.unlink()
        for name in [*sorted(new_names - {MANIFEST_FILE_NAME}), MANIFEST_FILE_NAME]:
            (self.staging_directory / name).replace(self._destination / name)
        self._journal.unlink()

    def _read_old_data(self) -> None:
        """Read the file names and splits in the manifest, and in an interrupted run's journal."""
        self._old_names = set()
        self._old_splits = []
        with suppress(*MANIFEST_ERRORS):
            manifest = read_manifest(self._destination)
            if "format_version" in manifest:
                self._old_names = {*manifest["files"], MANIFEST_FILE_NAME}
                self._old_splits = list(manifest["splits"])
        with suppress(FileNotFoundError):
            self._old_names.update(json.loads(self._journal.read_bytes()))

    def _require_data_directory(self) -> None:
        if self._old_names or self._work_directory.exists() or not self._destination.exists():
            return
        other_names = _list_names(self._destination) - {LOCK_FILE_NAME}
        if other_names:
            raise InputError(
                f"--destdir {self._destination} contains other files, such as {min(other_names)}; "
                "specify a new or empty directory"
            )

    def _check_old_data(self, files: FilesBySplit) -> None:
        """Raise `InputError` if the old data includes one of `files`, or a split that they lack."""
        inputs = list(chain.from_iterable(files.values()))
        for path in chain(self._list_old_files(), self._work_directory.rglob("*")):
            require_distinct_output(path, inputs, "the --destdir file")
        for split in self._old_splits:
            if split not in files:
                raise InputError(
                    f"this would delete the {split} set of --destdir {self._destination}; "
                    f"specify a {split} set or another --destdir, or remove the directory first"
                )

    def _list_old_files(self) -> list[Path]:
        return [path for path in self._destination.iterdir() if path.name in self._old_names]

    def _remove_staging_directory(self) -> None:
        """Remove all temporary files, but keep a journal, which the next run needs."""
        is_interrupted = self._journal.exists()
        directory = self.staging_directory if is_interrupted else self._work_directory
        shutil.rmtree(directory, ignore_errors=True)


def _list_names(directory: Path) -> set[str]:
    return {path.name for path in directory.iterdir()}
