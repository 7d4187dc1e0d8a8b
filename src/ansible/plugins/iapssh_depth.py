"""How specific a variable is: 0 for the group all, and more for deeper groups, the host and -e."""
from typing import Any

EXTRA_DEPTH = 1001


def depth_of(group_or_host: Any) -> int:
    return getattr(group_or_host, "depth", EXTRA_DEPTH - 1)
