"""What the workers of one run share. They are forks, so they meet in the run's temporary folder."""
from __future__ import annotations

import contextlib
import fcntl
import multiprocessing
import os
import traceback
from collections.abc import Iterator
from typing import IO

from ansible import constants
from ansible.utils.display import Display


def run_id() -> int:
    parent = multiprocessing.parent_process()
    return parent.pid if parent and parent.pid else os.getpid()


def run_path(name: str) -> str:
    return os.path.join(constants.DEFAULT_LOCAL_TMP, "iapssh-" + name)


@contextlib.contextmanager
def locked(name: str) -> Iterator[IO[str]]:
    with open(run_path(name), "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        yield file


def claim(name: str, items: list[str]) -> list[str]:
    """Those of the items that no worker has claimed under that name."""
    with locked(name) as file:
        taken = set(file.read().splitlines())
        free = [item for item in items if item not in taken]
        file.writelines(f"{item}\n" for item in free)
    return free


def warn_once(*messages: str) -> None:
    for message in claim("warnings", list(dict.fromkeys(messages))):
        # From 2.19, Display.warning in a worker goes into the task's result, of which a callback may show nothing.
        Display().display("[WARNING]: iapssh: " + message, color=constants.COLOR_WARN, stderr=True)


def show_warnings() -> None:
    """Ansible hides the stderr of its ssh, so iapssh writes them to a file."""
    with contextlib.suppress(FileNotFoundError), open(run_path("new-warnings"), errors="replace") as file:
        warn_once(*file.read().split("\n")[:-1])


@contextlib.contextmanager
def optional(what: str, quoting: bool = True) -> Iterator[None]:
    """For a step that the run can do without. The words of an error may hold a variable's value."""
    try:
        yield
    except Exception as error:
        Display().vvv(f"iapssh: {what} failed: {traceback.format_exc() if quoting else type(error).__name__}")
