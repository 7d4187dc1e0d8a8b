"""Mitogen's strategy of this file's name, from wherever Mitogen is installed for this Ansible."""
import importlib
import importlib.util
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.plugins.loader import connection_loader

if not importlib.util.find_spec("ansible_mitogen"):
    raise AnsibleError("This project runs plays with Mitogen, which is not installed for this Ansible. "
                       "'iapssh doctor' says how to install it. ANSIBLE_STRATEGY=linear does without.")

# The project's own connection ssh has to be loaded before Mitogen imports Ansible's.
connection_loader.get("ssh", class_only=True)
StrategyModule = importlib.import_module("ansible_mitogen.plugins.strategy." + Path(__file__).stem).StrategyModule
