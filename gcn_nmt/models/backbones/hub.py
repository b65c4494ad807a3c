"""Loading through `transformers`, which is an extra. No code of a model's repository runs."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from gcn_nmt.errors import InputError


def import_transformers() -> Any:
    """Import the library, which takes seconds."""
    try:
        import transformers
    except ImportError:
        raise InputError(
            "this pretrained model needs the package transformers; "
            "install gcn-nmt with its extra [transformers]"
        ) from None
    return transformers


@contextmanager
def wrap_transformers_errors(name: str) -> Iterator[Any]:
    """Yield `transformers`, silenced, and convert its errors about model `name` to `InputError`."""
    transformers = import_transformers()
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it lists the weights of unused heads
    shows_progress = transformers.logging.is_progress_bar_enabled()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*install sacremoses")  # Marian never calls it
            yield transformers
    except InputError:
        raise
    except Exception as error:  # its errors share no base class
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"cannot load --pretrained {name} ({type(error).__name__}: {reason})"
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)
        if shows_progress:
            transformers.logging.enable_progress_bar()


def load_tokenizer(name: str, config: Any) -> Any:
    """Return the tokenizer of the model `name`, whose configuration is `config`."""
    tokenizer = import_transformers().AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if len(tokenizer) < config.vocab_size / 2:  # without its files, it has only special tokens
        raise InputError(
            f"the tokenizer of --pretrained {name} has {len(tokenizer):,} tokens; expected about "
            f"{config.vocab_size:,}; add the tokenizer's files"
        )
    return tokenizer


def load_model(auto_class: Any, name: str, **options: Any) -> Any:
    """Return the model `name` in fp32, and refuse it if its files lack weights.

    Args:
        auto_class: One of the `AutoModel` classes.
        name: A directory, or a repository of the Hugging Face Hub.
        options: Other arguments of `from_pretrained`.
    """
    model, report = auto_class.from_pretrained(
        name,
        dtype=torch.float32,
        attn_implementation="eager",
        trust_remote_code=False,
        output_loading_info=True,
        **options,
    )
    missing_names = [key for key in report["missing_keys"] if not key.startswith("pooler")]
    if missing_names:
        raise InputError(
            f"--pretrained {name} lacks the weight {min(missing_names)}; specify another model"
        )
    return model
