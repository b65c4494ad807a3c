"""Registers our tasks, models, criterion, optimizer and presets: `--user-dir fairseq_plugins`.

fairseq does not scan a user directory that is already imported, so everything is imported here.
The import changes fairseq only. Process-wide settings change when a fairseq command starts.
"""

from fairseq_plugins.compat.patches import apply_patches
from fairseq_plugins.registration import register_tasks

apply_patches()
register_tasks()
