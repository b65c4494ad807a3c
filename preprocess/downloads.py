"""Files that are downloaded, verified by their SHA-256, and unpacked."""

__lazy_modules__ = ["pooch", "tarfile"]  # the command line lists the corpora in its help

import shutil
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

import pooch

from gcn_nmt.errors import InputError
from gcn_nmt.io.atomic_write import write_atomically

_RETRY_COUNT = 2


@dataclass(frozen=True)
class Download:
    """One remote file.

    Attributes:
        url: Its address.
        sha256: Its expected hash.
        members: For an archive, the prefix of each corpus in it and the suffixes of its files.
    """

    url: str
    sha256: str
    members: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def file_name(self) -> str:
        """The last component of `url`."""
        return self.url.rpartition("/")[2]

    def fetch(self, directory: Path, show_progress: bool) -> Path:
        """Return the verified file in `directory`, after downloading it if it is absent."""
        path = directory / self.file_name
        remedy = f"download {self.url} (SHA-256 {self.sha256}) into {directory}"
        if path.exists():  # the user's own file is never replaced
            if pooch.file_hash(path) != self.sha256:
                raise InputError(f"{path} has another SHA-256; remove it, or {remedy}")
            return path
        directory.mkdir(parents=True, exist_ok=True)
        pooch.get_logger().setLevel("ERROR")
        downloader = pooch.create(
            directory,
            base_url="",
            registry={path.name: self.sha256},
            urls={path.name: self.url},
            retry_if_failed=_RETRY_COUNT,
        )
        try:
            downloader.fetch(path.name, progressbar=show_progress)
        except ValueError:
            raise InputError(f"the download has another SHA-256; {remedy}") from None
        except OSError as error:
            if error.errno:  # an error of the disk, not of the network
                raise
            raise InputError(f"the download failed ({type(error).__name__}); {remedy}") from None
        return path

    def unpack(self, archive: Path, cache_directory: Path) -> list[Path]:
        """Extract `members` from `archive` into `cache_directory`, and return their prefixes.

        The output paths are derived from `members`, and never from a path in the archive.
        """
        directory = cache_directory / self.sha256[:16]
        missing_files = {}
        for prefix, suffixes in self.members.items():
            for suffix in suffixes:
                path = directory / Path(prefix + suffix).name
                if not path.exists():
                    missing_files[prefix + suffix] = path
        if missing_files:
            directory.mkdir(parents=True, exist_ok=True)
            with tarfile.open(archive, "r|gz") as tar_file:
                for member in tar_file:
                    name = member.name.removeprefix("./")
                    if name in missing_files and member.isfile():
                        stream = cast(IO[bytes], tar_file.extractfile(member))
                        _copy_atomically(stream, missing_files.pop(name))
        if missing_files:
            raise InputError(f"{archive} lacks {min(missing_files)}; download {self.url} again")
        return [directory / Path(prefix).name for prefix in self.members]


def fetch_all(downloads: Sequence[Download], directory: Path, show_progress: bool) -> list[Path]:
    """Fetch `downloads` into `directory`. An error also lists the later files that are missing."""
    paths = []
    for index, download in enumerate(downloads):
        try:
            paths.append(download.fetch(directory, show_progress))
        except InputError as error:
            missing_urls = []
            for later_download in downloads[index + 1 :]:
                if not (directory / later_download.file_name).exists():
                    missing_urls.append(later_download.url)
            if not missing_urls:
                raise
            raise InputError(f"{error}; likewise {' '.join(missing_urls)}") from None
    return paths


def _copy_atomically(stream: IO[bytes], path: Path) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        shutil.copyfileobj(stream, file)
