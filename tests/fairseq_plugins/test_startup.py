"""What the interpreter's start, the imports, and the start of a command change in a process."""

import json
import sys
from pathlib import Path

import pytest

from fairseq_plugins.compat.patches import require_fairseq_version

# Prints the process-wide settings after each step. glibc keeps freed pages only if it is tuned.
PROBE_SCRIPT = """
import gc, json, logging, sys, warnings

def count_resident_pages():
    return int(open("/proc/self/statm").read().split()[1])

def print_settings():
    page_count = count_resident_pages()
    block = b"x" * 200_000_000
    del block
    print(json.dumps({
        "keeps_freed_pages": count_resident_pages() - page_count > 20_000,
        "freezes_objects": gc.get_freeze_count() > 100_000,
        "has_exception_hook": sys.excepthook is not original_hook,
        "filters_warnings": any("version_base" in str(entry[1]) for entry in warnings.filters),
        "has_log_handlers": logging.root.handlers != original_handlers,
    }))

import fairseq
original_hook = sys.excepthook
original_handlers = list(logging.root.handlers)
import fairseq_plugins
print_settings()
sys.argv = ["fairseq-generate", "data"]
fairseq.options.parse_args_and_arch(fairseq.options.get_generation_parser())
print_settings()
"""


def test_startup_hook_imports_nothing(run):
    script = (
        "import sys; before = set(sys.modules); "
        "import gcn_nmt_startup; gcn_nmt_startup.install_import_hook(); "
        "print(*set(sys.modules) - before)"
    )
    assert run(sys.executable, "-S", "-c", script).stdout.split() == ["gcn_nmt_startup"]


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
def test_process_settings_change_in_command_and_not_on_import(run):
    lines = run(sys.executable, "-c", PROBE_SCRIPT).stdout.splitlines()
    after_import, after_command_start = map(json.loads, lines[-2:])
    assert not any(after_import.values())
    del after_command_start["has_log_handlers"]  # fairseq's commands configure logging
    assert all(after_command_start.values())


def test_other_fairseq_version_is_refused():
    with pytest.raises(ImportError, match=r"has version 0\.12\.2; expected 0\.12\.3\.1"):
        require_fairseq_version("0.12.2")
