"""Child processes that end when the study is interrupted or terminated."""

import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import IO, NoReturn

import psutil

_TERMINATION_TIMEOUT_SECONDS = 5


class ChildProcesses:
    """Runs commands from several threads, and terminates them on request.

    The children stay in this process's group, so a terminal's signals reach them too.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_terminated = False
        self._lock = threading.Lock()

    def run_command(self, command: Sequence[str], stdout: IO[bytes], stderr: IO[bytes]) -> int:
        """Return the exit status of `command`, or raise `CancelledError` after `terminate_all`."""
        with self._lock:
            if self._is_terminated:
                raise CancelledError
            process = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=self._environment)
            self._running.add(process)
        exit_status = process.wait()
        with self._lock:
            self._running.remove(process)
            if self._is_terminated:
                raise CancelledError
        return exit_status

    def terminate_all(self) -> None:
        """End the running commands and their descendants, such as ranks, and start no more."""
        processes = []
        with self._lock:
            self._is_terminated = True
            for child in self._running:
                with suppress(psutil.NoSuchProcess):
                    process = psutil.Process(child.pid)
                    processes += [process, *process.children(recursive=True)]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        _, survivors = psutil.wait_procs(processes, _TERMINATION_TIMEOUT_SECONDS)
        for process in survivors:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into `SystemExit`, so that cleanup runs as it does after SIGINT."""
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return

    def raise_system_exit(signal_number: int, _frame: object) -> NoReturn:
        raise SystemExit(128 + signal_number)

    previous_handler = signal.signal(signal.SIGTERM, raise_system_exit)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
