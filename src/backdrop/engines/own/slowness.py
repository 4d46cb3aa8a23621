"""Telling an author what makes a world slow. Proofs make each call some hundreds of times."""

from collections.abc import Iterator, Mapping

from backdrop.engines.own.loading import Loaded, at

_SLOW_START, _SLOW_CALL = 10.0, 0.2
_MANY_RECORDS = 1000


def explain_slowness(loaded: Loaded, loading: float, calls: Mapping[str, float]) -> Iterator[str]:
    """`loading` and `calls` are seconds: to load the world, and for each tool's quickest call."""
    head = at(loaded.world._declared[0])
    if loading > _SLOW_START:
        yield (
            f"{head}: importing the file and making the start state takes {loading:.0f} s, and "
            "every command does so twice. Load prepared data, or a sample."
        )
    causes = {
        kind: cause
        for kind, cause in loaded.state.list_slow_parts().items()
        if len(loaded.records[kind]) >= _MANY_RECORDS
    }
    for kind, cause in causes.items():
        yield (
            f"{head}: records of {kind} are read again after every call, because of {cause}. "
            "Plain tables, lists, dictionaries, dataclasses and pydantic models are quicker."
        )
    for name, seconds in calls.items():
        if seconds > _SLOW_CALL and not causes:
            yield (
                f"{loaded.tools[name].at}: a call of {name} takes {seconds:.1f} s, and proofs make "
                "hundreds. Have the tool look up, change and return only the records that it needs."
            )
