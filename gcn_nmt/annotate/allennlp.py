"""AllenNLP's role labeler. It requires an old torch, so it runs in an environment of its own."""

import json
import os
import subprocess
import sys
import tarfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import torch

from gcn_nmt.annotate.chunking import map_chunks
from gcn_nmt.annotate.component import Component, compute_sha256
from gcn_nmt.annotate.config import ALLENNLP
from gcn_nmt.errors import InputError
from gcn_nmt.formats import spans
from gcn_nmt.graphs.sentence import FRAME, ROLES, SYNTAX, Sentence
from gcn_nmt.graphs.spans import convert_spans_to_arcs

PYTHON_VARIABLE = "GCN_NMT_ALLENNLP_PYTHON"
"""The environment variable that names the interpreter, if not the one of `make allennlp`."""

_WORKER_SCRIPT = Path(__file__).with_name("allennlp_worker.py")
_MAX_CHUNK_CHARACTERS = 500  # BERT reads at most 512 subwords, and a subword can be one character
_PUBLISHED_MODEL_CONFIG = {"dataset_reader": {"bert_model_name": "bert-base-uncased"}}
_READER_KEYS = ("dataset_reader", "validation_dataset_reader")
_BERT_FILES = ["config.json", "tokenizer_config.json", "vocab.txt"]


class AllenNLPLabeler(Component):
    """Sends sentences to a worker process, and converts the spans that it returns to arcs."""

    assigns = frozenset({ROLES, FRAME})
    requires = frozenset({SYNTAX})

    def __init__(self, archive: str, device: torch.device) -> None:
        """Start the worker with the model in `archive`, or if that is empty, the published one."""
        default_python = Path(sys.prefix, "allennlp", "bin", "python")
        python = Path(os.environ.get(PYTHON_VARIABLE) or default_python)
        if not python.is_file():
            raise InputError(
                f"{python} does not exist; run make allennlp, or set {PYTHON_VARIABLE} to the "
                "interpreter of an environment with AllenNLP"
            )
        self._archive_paths = [Path(archive)] if archive else []
        model_config = _read_model_config(Path(archive)) if archive else _PUBLISHED_MODEL_CONFIG
        overrides = _build_bert_overrides(model_config)
        cuda_device = (device.index or 0) if device.type == "cuda" else -1
        arguments = [archive, json.dumps(overrides), str(cuda_device), str(torch.get_num_threads())]
        self._log_file = TemporaryFile()  # noqa: SIM115  (open for the worker's lifetime)
        self._worker = subprocess.Popen(
            # With -I, this directory's allennlp.py and spacy.py do not shadow the libraries.
            [python, "-I", _WORKER_SCRIPT, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log_file,
            encoding="utf-8",
        )
        weakref.finalize(self, self._worker.kill)
        self._read_response()  # an empty line, once the model is loaded

    def compute_fingerprint(self) -> dict[str, str]:
        return {"kind": ALLENNLP, "sha256": compute_sha256(self._archive_paths)}

    def annotate(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        if any(FRAME in sentence.tags for sentence in sentences):
            raise InputError("AllenNLP detects its own predicates; remove --keep-predicates")
        return map_chunks(self._label_chunks, sentences, len, _MAX_CHUNK_CHARACTERS)

    def _label_chunks(self, sentences: Sequence[Sentence]) -> Iterator[Sentence]:
        texts = [" ".join(sentence.words) for sentence in sentences]
        with suppress(BrokenPipeError):  # `_read_response` reports why the worker exited
            print(json.dumps(texts), file=self._worker.stdin, flush=True)
        responses = [self._read_response() for _ in sentences]
        return map(convert_spans_to_arcs, map(spans.parse, responses), sentences)

    def _read_response(self) -> str:
        assert self._worker.stdout
        response = self._worker.stdout.readline()
        if not response:
            self._log_file.seek(0)
            log = self._log_file.read().decode(errors="replace")
            last_line = log.strip().rpartition("\n")[2]
            raise InputError(f"AllenNLP exited ({last_line}); check its model and its environment")
        return response


def _read_model_config(archive_path: Path) -> dict[str, Any]:
    """Return the `config.json` in an AllenNLP model archive."""
    with (
        suppress(EOFError, OSError, ValueError, tarfile.TarError),
        tarfile.open(archive_path) as archive,
    ):
        for member in archive:
            config_file = archive.extractfile(member)
            if config_file and Path(member.name) == Path("config.json"):
                return json.load(config_file)
    raise InputError(
        f"{archive_path} is not an archive with a config.json; specify --srl allennlp:MODEL.tar.gz"
    )


def _build_bert_overrides(model_config: dict[str, Any]) -> dict[str, Any]:
    """Download the BERT that `model_config` names, and return AllenNLP's overrides to use it.

    The `transformers` release that AllenNLP requires cannot follow the Hub's redirects. Only BERT's
    configuration and vocabulary are needed, since the model archive contains all weights.
    """
    bert_name = model_config.get("dataset_reader", {}).get("bert_model_name")
    if not bert_name or Path(bert_name).is_dir():
        return {}
    from huggingface_hub import snapshot_download

    try:
        # AllenNLP lowercases if the path contains "uncased", and the cache's path has the name.
        bert_directory = Path(snapshot_download(bert_name, allow_patterns=_BERT_FILES))
    except Exception as error:  # the Hub's errors share no base class with its client's
        raise InputError(
            f"cannot download {bert_name} for AllenNLP ({type(error).__name__}); "
            "check the connection to huggingface.co"
        ) from None
    bert_config = json.loads((bert_directory / "config.json").read_bytes())
    overrides: dict[str, Any] = {"model.bert_model": bert_config}
    for reader_key in _READER_KEYS:
        if reader_key in model_config:
            overrides[f"{reader_key}.bert_model_name"] = str(bert_directory)
    return overrides
