"""The file that the name of a checkpoint refers to, on disk or on the Hugging Face Hub."""

import re
from functools import cache
from pathlib import Path

from gcn_nmt.errors import InputError

MODEL_FILE_NAME = "model.safetensors"
"""The checkpoint in a Hub repository, or in a local clone of one."""
_BUILTIN = Path(__file__).parents[1] / "annotate" / "weights" / "english.safetensors"
"""The checkpoint of the built-in annotator, whose name is `builtin`."""
_REPOSITORY = re.compile(r"(?P<id>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>[\w./-]+))?", re.ASCII)
CHECKPOINT_SUFFIXES = (".pt", ".safetensors")


def locate_checkpoint(name: Path | str) -> Path:
    """Return the path of a file, of a directory's model, or of `OWNER/REPOSITORY[@REVISION]`.

    A name is local if it has a checkpoint's suffix or if its first component exists, so that a
    mistyped path is not sent to the Hub.
    """
    if str(name) == "builtin":
        return _BUILTIN
    path = Path(name)
    if (path / MODEL_FILE_NAME).is_file():
        return path / MODEL_FILE_NAME
    match = _REPOSITORY.fullmatch(str(name))
    if not match or path.suffix in CHECKPOINT_SUFFIXES or Path(path.parts[0]).exists():
        return path
    return _download_model(match["id"], match["revision"])


def locate_ensemble(names: str) -> list[Path]:
    """Return the file of each of the colon-separated `names`."""
    return [locate_checkpoint(name) for name in names.split(":")]


@cache  # a command resolves a name several times, and each time would query the Hub
def _download_model(repository: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, MODEL_FILE_NAME, revision=revision))
    except Exception as error:  # the Hub's errors share no base class with its client's
        raise InputError(
            f"{repository} is not a file, and its {MODEL_FILE_NAME} cannot be downloaded from the "
            f"Hugging Face Hub ({type(error).__name__}); specify a checkpoint or a repository"
        ) from None
