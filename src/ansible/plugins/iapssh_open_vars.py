"""Ansible's host_group_vars, except that a vault file that cannot be opened is named instead of being fatal.

iapssh carries this file inside its executable, and enables it only for its own call of ansible-inventory.
"""
from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.vars import host_group_vars


class ForgivingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def load_from_file(self, path: str, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._loader.load_from_file(path, *args, **kwargs)
        except AnsibleError:
            with open(path, "rb") as file:
                if not file.readline().startswith(b"$ANSIBLE_VAULT"):
                    raise
            return {"iapssh_closed_vault": str(path)}


class VarsModule(host_group_vars.VarsModule):  # type: ignore[misc]
    def get_vars(self, loader: Any, path: str, entities: Any, cache: bool = True) -> Any:
        return super().get_vars(ForgivingLoader(loader), path, entities, cache)
