"""Which runs are wanted, and in what order."""

from collections.abc import Collection, Sequence

from backdrop.errors import BadInput
from backdrop.families import Family
from backdrop.study.store.schema import RunKey

MOST_RUNS = 5_000_000


def plan(
    name: str, families: Sequence[Family], variants: Collection[str], attempts: int
) -> list[RunKey]:
    """List the runs, and refuse a plan that has none or too many."""
    cells = _list_cells(families, variants)
    if not cells:
        raise BadInput(
            f"None of the chosen families carries {' or '.join(sorted(variants))}. "
            "Choose other --variants or --tasks; `backdrop show` says why a hazard is left out."
        )
    if len(cells) * attempts > MOST_RUNS:
        raise BadInput(
            f"That is {len(cells) * attempts:,} runs for one agent, and the limit is "
            f"{MOST_RUNS:,}. Choose fewer --attempts or --tasks."
        )
    return list_runs(name, families, variants, attempts)


def list_runs(
    name: str, families: Sequence[Family], variants: Collection[str], attempts: int
) -> list[RunKey]:
    """List runs by attempt and then by family, so that a study stopped early is still paired."""
    cells = _list_cells(families, variants)
    return [RunKey(name, *cell, attempt) for attempt in range(1, attempts + 1) for cell in cells]


def _list_cells(families: Sequence[Family], variants: Collection[str]) -> list[tuple[str, str]]:
    return [(f.task, variant) for f in families for variant in f.variants if variant in variants]
