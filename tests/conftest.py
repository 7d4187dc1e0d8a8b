import os
import signal

import pytest


def pytest_addoption(parser):
    parser.addoption("--tunnel", choices=["gcloud", "native"], help="run only under this tunnel")
    parser.addoption("--slow", action="store_true", help="also run the soak and matrix cases")


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and every program that the tests start would inherit that.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        tunnel = item.callspec.params.get("tunnel") if hasattr(item, "callspec") else None
        slow = item.get_closest_marker("slow")
        return (config.getoption("--slow") or not slow) and config.getoption("--tunnel") in (None, tunnel)

    items[:] = filter(wanted, items)


@pytest.fixture
def need():
    """Skips a test whose tool is missing, except in CI, where that is a failure."""
    def check(path):
        if not path.exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is missing: scripts/test installs it")
        return path

    return check
