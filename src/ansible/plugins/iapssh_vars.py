"""Ansible's host_group_vars, which also says where a project was set, and names a vault that it cannot open.

iapssh carries this file inside its executable, and enables it only for its own call of ansible-inventory.
"""
from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.vars import host_group_vars
from ansible.utils.vars import combine_vars, load_extra_vars

from iapssh_depth import EXTRA_DEPTH, depth_of


class WatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader
        self.project_file = self.closed_vault = ""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def load_from_file(self, path: str, *args: Any, **kwargs: Any) -> Any:
        try:
            variables = self._loader.load_from_file(path, *args, **kwargs)
        except AnsibleError:
            with open(path, "rb") as file:
                if not file.readline().startswith(b"$ANSIBLE_VAULT"):
                    raise
            self.closed_vault = os.path.relpath(os.fsdecode(path))
            return {}
        if isinstance(variables, Mapping) and "project" in variables:
            self.project_file = os.path.relpath(os.fsdecode(path))
        return variables


@functools.lru_cache(maxsize=None)
def marks_of_extra_vars(loader: Any) -> dict[str, str]:
    return {f"iapssh_project_at_{EXTRA_DEPTH}": "-e"} if "project" in load_extra_vars(loader) else {}


class VarsModule(host_group_vars.VarsModule):  # type: ignore[misc]
    def get_vars(self, loader: Any, path: str, entities: Any, cache: bool = True) -> Any:
        variables = dict(marks_of_extra_vars(loader))
        for entity in entities if isinstance(entities, list) else [entities]:
            watching = WatchingLoader(loader)
            variables = combine_vars(variables, super().get_vars(watching, path, [entity], cache))
            depth = depth_of(entity)
            if watching.project_file or "project" in entity.vars:
                variables[f"iapssh_project_at_{depth}"] = watching.project_file
            if watching.closed_vault:
                variables[f"iapssh_vault_at_{depth}"] = watching.closed_vault
        return variables
