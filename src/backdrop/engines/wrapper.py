"""The base of hazards that change what a world's calls do."""

from backdrop.engines.base import Call, FinalReport, LiveWorld, RecordChange, Reply, Verdict


class WorldWrapper:
    """Passes everything on to `world`. A subclass overrides `call`."""

    def __init__(self, world: LiveWorld) -> None:
        self.world = world

    def call(self, call: Call) -> Reply:
        return self.world.call(call)

    def trial(self, call: Call) -> Reply:
        return self.world.trial(call)

    def diff(self) -> tuple[RecordChange, ...]:
        return self.world.diff()

    def evaluate(self, report: FinalReport | None) -> Verdict:
        return self.world.evaluate(report)

    def close(self) -> None:
        self.world.close()
