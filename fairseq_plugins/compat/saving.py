"""fairseq writes `checkpoint_last.pt` and `checkpoint_best.pt` by a copy that a kill truncates.

On a full disk it appends two more attempts to the first one, and leaves that file.
"""

from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from fairseq.file_io import PathManager

from gcn_nmt.checkpoints.state import write_state
from gcn_nmt.io.atomic_write import write_atomically


def patch_checkpoint_saving() -> None:
    """Write and copy local checkpoints atomically."""
    original_copy = PathManager.copy
    original_save = checkpoint_utils.torch_persistent_save

    def copy_atomically(src_path: str, dst_path: str, overwrite: bool = False) -> bool:
        if not (overwrite and PathManager.supports_rename(dst_path)):
            return original_copy(src_path, dst_path, overwrite)
        with write_atomically(Path(dst_path)) as temporary_path:
            return original_copy(src_path, str(temporary_path), overwrite)

    def save_atomically(state: dict[str, Any], filename: str, async_write: bool = False) -> None:
        if async_write or not PathManager.supports_rename(filename):
            original_save(state, filename, async_write)
        else:
            write_state(state, Path(filename))

    PathManager.copy = staticmethod(copy_atomically)
    checkpoint_utils.torch_persistent_save = save_atomically
