"""synchronize runs the first ssh on PATH. For one task and its host, that becomes iapssh."""
from __future__ import annotations

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.connection import ConnectionBase

from iapssh_run import optional


def serve_rsync(executable: str, words: list[str]) -> None:
    """`words` are the host, and the arguments that go before rsync's own. iapssh finds them by the folder's name."""
    folder = Path(tempfile.mkdtemp(prefix="iapssh-rsync-", dir=constants.DEFAULT_LOCAL_TMP))
    (folder / "ssh").symlink_to(os.path.abspath(executable))
    (folder / "words").write_bytes(os.fsencode("\0".join(words)))
    os.environ["PATH"] = os.pathsep.join([str(folder), os.environ.get("PATH", os.defpath)])


def runs_rsync(otherwise: bool) -> bool:
    with optional("finding the task's action"):
        worker: Any = multiprocessing.current_process()
        return "synchronize" in worker._task.action
    return otherwise


def before_local_rsync(serve: Callable[[Any, Mapping[str, Any]], None]) -> None:
    """A task that is delegated to localhost gets a local connection, and no other plugin hears of it."""
    update_vars = ConnectionBase.update_vars

    def serve_first(connection: Any, variables: dict[str, Any]) -> None:
        if connection.transport == "local" and variables.get("ansible_delegated_vars") and runs_rsync(otherwise=False):
            serve(connection._play_context, variables)
        update_vars(connection, variables)

    ConnectionBase.update_vars = serve_first


def pass_path_to(task: Any) -> None:
    """Mitogen runs the module in a process that was started before this one, and gives it the task's environment."""
    task.environment = [*(task.environment or []), {"PATH": os.environ["PATH"]}]
