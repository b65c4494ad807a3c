"""`prepare wmt16` and `multi30k`, against synthetic archives of the real layout on loopback."""

import gzip
import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gcn_nmt.data.directory import DatasetDirectory
from preprocess import public_corpora

LINES_BY_SUFFIX = {
    ".en": ["A dog\rbarks.", "", "word " * 51, "Cats sleep."],
    ".de": ["Ein Hund bellt.", "Leer.", "Lang.", "Katzen schlafen."],
    ".cs": ["a", "b", "c", "d"],
}
SGML = '<doc>\n<p>\n<seg id="1">{0} &amp; 1</seg>\n<seg id="2">{0} 2</seg>\n</p>\n</doc>\n'


def build_archive(members):
    """Return a .tgz with the files of `Download.members`, and one that must not be extracted."""
    files = {"../../outside": "never unpacked"}
    for prefix, suffixes in members.items():
        for suffix in suffixes:
            if suffix in LINES_BY_SUFFIX:
                files[prefix + suffix] = "\n".join(LINES_BY_SUFFIX[suffix])
            else:
                test_set_name = prefix.removeprefix("dev/").removesuffix("-ende")
                files[prefix + suffix] = SGML.format(test_set_name)
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar_file:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar_file.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`, and damages one response for each entry of `server.failures`."""

    def do_GET(self):
        name = self.path.removeprefix("/")
        content = self.server.files[name]
        self.server.requests.append(name)
        failure = self.server.failures.pop(0) if self.server.failures else None
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        bodies = {"truncate": content[:20], "corrupt": content[::-1], None: content}
        self.wfile.write(bodies[failure])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files = {}
    server.failures = []
    server.requests = []
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)

    def add_file(name, content):
        server.files[name] = content
        return hashlib.sha256(content).hexdigest()

    for key, download in public_corpora.WMT16_DOWNLOADS.items():
        sha256 = add_file(download.file_name, build_archive(download.members))
        local_download = replace(download, url=f"{address}/{download.file_name}", sha256=sha256)
        monkeypatch.setitem(public_corpora.WMT16_DOWNLOADS, key, local_download)
    monkeypatch.setattr(public_corpora, "MULTI30K_URL", address)
    for name in public_corpora.MULTI30K_SHA256:
        content = gzip.compress("\n".join(LINES_BY_SUFFIX[name[-3:]]).encode())
        monkeypatch.setitem(public_corpora.MULTI30K_SHA256, name, add_file(f"{name}.gz", content))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def prepare(server, gcn_nmt, tmp_path):
    def run(*flags, **kwargs):
        names = {"destdir": "data", "cache-dir": "nested/cache", "download-dir": "downloads"}
        directory_flags = [f"--{flag}={tmp_path / name}" for flag, name in names.items()]
        return gcn_nmt("prepare", *flags, *directory_flags, **kwargs).err

    return run


def test_wmt16_retries_downloads_and_filters_pairs(prepare, server, tmp_path):
    server.failures += ["truncate", None, "corrupt"]
    assert "train: 6 pairs kept, 6 dropped (3 empty, 3 too long)" in prepare("wmt16")
    for split, name in {"valid": "newstest2015", "test": "newstest2016"}.items():
        actual = (tmp_path / "data" / f"{split}.reference.txt").read_text()
        assert actual == f"{name} &amp; 1\n{name} 2\n"
    assert not list(tmp_path.rglob("outside"))
    assert len(server.requests) == 6
    assert "train: 2 pairs kept" in prepare("wmt16", "--subset", "news-commentary")
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("failure", "cause"), [("truncate", "failed"), ("corrupt", "another SHA-256")]
)
def test_failed_download_lists_urls_and_leaves_no_file(prepare, server, tmp_path, failure, cause):
    server.failures += [failure] * 3
    error = prepare("wmt16", "--subset", "news-commentary", succeeds=False)
    for expected in (cause, "/training-parallel-nc-v11.tgz", "/dev.tgz"):
        assert expected in error
    assert not list((tmp_path / "downloads").iterdir())


def test_download_keeps_existing_file_with_other_hash(prepare, tmp_path):
    path = tmp_path / "downloads" / "train.en.gz"
    path.parent.mkdir()
    path.write_text("mine")
    assert "train.en.gz has another SHA-256" in prepare("multi30k", succeeds=False)
    assert path.read_text() == "mine"


def test_multi30k_has_czech_target(prepare, tmp_path):
    assert "train: 3 pairs kept" in prepare("multi30k", "-t", "cs")
    assert DatasetDirectory.open(tmp_path / "data").schema.languages == ["en", "cs"]


def test_multi30k_hashes_match_real_files(real_data):
    for name, expected in public_corpora.MULTI30K_SHA256.items():
        content = (real_data / "multi30k" / f"{name}.gz").read_bytes()
        assert hashlib.sha256(content).hexdigest() == expected
