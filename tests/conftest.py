import os
import signal
import zlib

import pytest

# What --quick runs: about a minute on two cores, and something of every part.
QUICK = ("test_help.py", "test_manual.py", "test_tree.py", "test_calls.py", "test_failures.py", "test_interface.py",
         "test_patterns.py", "test_vectors.py", "test_examples.py", "test_keys.py")


def pytest_addoption(parser):
    parser.addoption("--tunnel", choices=["gcloud", "native"], help="run only under this tunnel")
    parser.addoption("--quick", action="store_true", help="run only the cross-section that is meant for each commit")
    parser.addoption("--plain-starts", action="store_true", help="start gcloud and Ansible as users do")
    parser.addoption("--slow", action="store_true", help="also run the soak and matrix cases")


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and every program that the tests start would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        tunnel = item.callspec.params.get("tunnel") if hasattr(item, "callspec") else None
        if config.getoption("--quick") and item.path.name not in QUICK:
            return False
        slow = item.get_closest_marker("slow")
        return (config.getoption("--slow") or not slow) and config.getoption("--tunnel") in (None, tunnel)

    items[:] = filter(wanted, items)
    if hasattr(config, "workerinput"):
        # xdist hands out long runs of neighbours. Mixed, they take equally long, and one's waits meet another's work.
        items.sort(key=lambda item: zlib.crc32(item.nodeid.encode()) if item.path.parent.name == "e2e" else -1)


@pytest.fixture
def need():
    """Skips a test whose tool is missing, except in CI, where that is a failure."""
    def check(path):
        if not path.exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is missing: scripts/test installs it")
        return path

    return check
