"""Loaded by every gcloud and Ansible of the end-to-end tests, which would spend most of their time starting these two.

The demo and the benchmarks do without this, and the tests marked `plain_starts` without BED_STARTS.
"""
import gc
import os
import sys

# Their imports make many objects and little garbage.
gc.set_threshold(500_000)

if folder := os.environ.get("BED_STARTS"):
    program = sys.argv[1] if sys.argv[0] == "-c" and sys.argv[1:] else sys.argv[0]
    if program.endswith("/lib/gcloud.py"):
        import warm_gcloud
        warm_gcloud.hand_over(folder)
    elif (name := os.path.basename(program)).startswith("ansible") or "VM" in os.environ:
        if name == "ansible-inventory" and "BED_ASKING" not in os.environ:
            import same_inventory
            same_inventory.answer_if_known()
        import warm_ansible
        warm_ansible.prepare(is_module="VM" in os.environ)
