"""Why a graph has no index. Each message is logged, and shown in the graph's description."""


class OverBudget(Exception):
    """The index would take too much memory or time."""


class Outdated(Exception):
    """The index cannot follow an edit, so a new one must be built."""


def check_size(size: float, budget: int) -> None:
    if size > budget:
        raise OverBudget(f"need about {size / 2**20:,.1f} MiB, of {budget / 2**20:,.1f} allowed")
