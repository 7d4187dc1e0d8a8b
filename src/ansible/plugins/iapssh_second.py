"""Ansible passes ssh.py over if another plugin has imported its own ssh first. Every playbook loads this file too."""
import importlib.util
import os
import sys
from typing import Any

from ansible.plugins.loader import connection_loader

DOCUMENTATION = """
    name: iapssh
    short_description: Another name for this project's ssh connection
    description: It makes sure that ssh.py is loaded. The options are those of the connection ssh.
    author: The iapssh developers
"""

connection_loader.get("ssh", class_only=True)
if "iapssh_plugin" not in sys.modules:
    spec: Any = importlib.util.spec_from_file_location("iapssh_plugin", os.path.dirname(__file__) + "/ssh.py")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
# This file is also the fragment of documentation that ssh.py names.
globals().update({name: getattr(sys.modules["iapssh_plugin"], name)
                  for name in ("Connection", "DOCUMENTATION", "ModuleDocFragment")})
