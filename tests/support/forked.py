"""Run a command's script in a fork of a process that has already imported torch and fairseq.

Those imports take most of a short run's time. The plugin is not preloaded, so each run loads it.
"""

import atexit
import logging
import multiprocessing
import os
import runpy
import shutil
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["fairseq.options", "fairseq.trainer", "torch._dynamo"])


def run(command_line, cwd, timeout):
    """Return a `CompletedProcess`, as `subprocess.run` does with `capture_output=True`.

    Args:
        command_line: The name or path of a Python script, and its arguments.
        cwd: The working directory.
        timeout: The number of seconds after which the process is killed.
    """
    with TemporaryDirectory() as directory:
        stdout_path = Path(directory, "stdout")
        stderr_path = Path(directory, "stderr")
        arguments = (command_line, cwd, dict(os.environ), stdout_path, stderr_path)
        process = _CONTEXT.Process(target=_run_script, args=arguments)
        process.start()
        process.join(timeout)
        process.kill()
        process.join()
        stdout = stdout_path.read_bytes()
        stderr = stderr_path.read_bytes()
    return CompletedProcess(command_line, process.exitcode, stdout, stderr)


def _run_script(command_line, cwd, environment, stdout_path, stderr_path):
    os.chdir(cwd)
    os.environ.update(environment)
    for descriptor, path in ((1, stdout_path), (2, stderr_path)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = command_line
    if command_line[0] == "fairseq-train":
        # In a fresh process, this script configures logging before it imports fairseq.
        logging.root.handlers.clear()
    try:
        runpy.run_path(shutil.which(command_line[0]), run_name="__main__")
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(1)
    finally:
        atexit._run_exitfuncs()
