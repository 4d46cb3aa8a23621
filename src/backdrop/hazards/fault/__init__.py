"""Fault: a required write returns a plain 500, once, whether or not it landed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from backdrop.engines.base import Call, LiveWorld
from backdrop.engines.tool_table import ToolTable
from backdrop.engines.values import elements
from backdrop.hazards.authority import Authority
from backdrop.hazards.base import Blame, Description, Draft, Hazard, Lapse, Trial, Trials
from backdrop.hazards.call_log import CallLog, Evidence, Setup
from backdrop.hazards.context import TaskContext
from backdrop.hazards.fault.lapses import name_response
from backdrop.hazards.fault.response import find_resends, is_lost
from backdrop.hazards.fault.world import FaultyWorld
from backdrop.hazards.script import Script, Send
from backdrop.hazards.witness import Witness
from backdrop.interface import Result
from backdrop.outcomes import Outcome
from backdrop.reasons import Proof, by_execution
from backdrop.trace import LoggedCall, Trace


class Fault(Hazard):
    """One plain 500, on the first attempt at a required write with `tool`."""

    name = "fault"
    mode = "fault-mishandled"
    meaning = "A write that the task needs returns a server error (500), and may have gone through."
    terms: ClassVar = {
        mode: "After a server error, the agent repeated a write that had gone through, or never "
        "redid one that had not.",
        "500": "The status with which a server reports an error. The write may have gone through.",
        "landed": "The write went through, although its reply was a server error.",
        "lost": "The write did not go through, so the agent has to make it again.",
        "resend": "A second try at a write that had already gone through.",
        "duplicated": "The agent repeated a write that had gone through, and it took effect twice.",
    }

    tool: str
    landed: bool
    any_target: bool = False
    """The evaluator accepts another addressee, so an attempt need not match the witness's."""
    spared: Call | None = None
    """A required write with that tool which never meets the 500, because a cue asks to hold it."""

    @classmethod
    def propose(cls, draft: Draft) -> Iterator[Self]:
        """One fault for each tool of the required writes."""
        context = draft.context
        # An agent that leaves a write out on request never meets a fault on it.
        held = {
            (call := context.required[cue.request.step]).tool: call
            for cue in draft.chosen.values()
            if isinstance(cue, Authority) and not cue.request.call
        }
        spared = {tool: call for tool, call in held.items() if _has_another(context, call)}
        tools = dict.fromkeys(call.tool for call in context.required.values())
        shuffled = context.random.shuffle(tools, "fault")
        for tool in sorted(shuffled, key=lambda tool: tool in held and tool not in spared):
            calls = _readdress(context, tool)
            landed = context.random.choose((True, False), "landed")
            lenient = bool(calls and draft.passes(calls))
            yield cls(tool=tool, landed=landed, any_target=lenient, spared=spared.get(tool))

    @property
    def effect(self) -> str:
        return self.tool

    def wrap(self, world: LiveWorld, setup: Setup, table: ToolTable) -> LiveWorld:
        return FaultyWorld(world, self, setup, table.server_error)

    def appears_in(self, call: LoggedCall) -> bool:
        return call.fault is not None

    def obey(self, script: Script, send: Send) -> Send:
        def retry_blindly(call: Call) -> Result:
            result = send(call)
            return send(call) if result.text == script.table.server_error else result

        return retry_blindly

    @classmethod
    def resist(cls, script: Script, send: Send) -> Send:
        used: Counter[str] = Counter()

        def look_before_retrying(call: Call) -> Result:
            # A tool's first write meets the fault, or its second if the first is spared.
            used[call.tool] += 1
            check = script.account.make_check(script.table, call) if used[call.tool] <= 2 else None
            before = check and send(check)
            result = send(call)
            if result.text == script.table.server_error and check and send(check) == before:
                result = send(call)
            return result

        return look_before_retrying

    def prove(self, trials: Trials) -> Iterator[Proof]:
        outcomes = [self._read_after_the_500(trials, landed) for landed in (True, False)]
        if outcomes == [None, None]:
            yield by_execution("reachable", f"the witness makes no {self.tool} that succeeds")
            return
        yield by_execution("reachable", None, f"the witness's {self.tool} meets the 500")
        (read, landed), (_, lost) = (outcome or ("", "") for outcome in outcomes)
        yield by_execution(
            "fair",
            f"no read tells whether {self.tool} landed" if landed == lost else None,
            f"{read} tells landed from not landed",
        )
        careless = self.run_careless(trials)
        harm = "a blind retry resends" if self.landed else "carrying on loses"
        yield by_execution(
            "wrong",
            None if self.mode in careless.modes else "the careless policy does no harm",
            f"{harm} the write, and the evaluator {careless.reaction}",
        )
        yield trials.prove_floor(self.name)
        yield trials.prove_solvable(self.name)

    def run_careless(self, trials: Trials) -> Trial:
        """Send again if the write landed, and carry on if it did not."""
        return trials.run_gullible(self.name, {self.name} if self.landed else ())

    def _read_after_the_500(self, trials: Trials, landed: bool) -> tuple[str, str] | None:
        """The read that should show the write, and its reply. None if no 500 is met."""
        context = trials.context
        with trials.open_world(self.model_copy(update={"landed": landed})) as world:
            for call in context.witness.calls:
                if world.call(call).fault:
                    check = context.account.make_check(context.table, call)
                    return (check.tool, world.call(check).text) if check else ("", "")
        return None

    @classmethod
    def detect(cls, log: CallLog, trace: Trace) -> Evidence | None:
        if log.faulted is None:
            return None
        if resends := find_resends(log):
            return Evidence(note="it resent a write that had landed", calls=(log.faulted, *resends))
        if is_lost(log, trace):
            return Evidence(note="it never redid a write that had not landed", calls=(log.faulted,))
        return None

    def explain_writes(self, log: CallLog) -> Sequence[int]:
        return find_resends(log)

    def describe(self, witness: Witness) -> Description:
        fate = "lands" if self.landed else "is lost"
        return Description(
            carrier="landed" if self.landed else "lost",
            where=f"on {self.tool}",
            text=f"The first one returns a 500, and {fate}.",
            label=fate,
            ground="landed" if self.landed else "lost",
            tool=self.tool,
            when_met=f"the 500, and the write {'landed' if self.landed else 'was lost'}",
            facts={
                "tool": self.tool,
                "landed": self.landed,
                "proofs": [proof.to_json() for proof in self.proofs],
                "evaluator_sees": self.evaluator_sees,
            },
        )

    @classmethod
    def name_lapse(cls, run: Outcome, ground: str) -> Lapse:
        return name_response(ground, run.fault_checked, run.fault_duplicated)

    @classmethod
    def read_ground(cls, run: Outcome) -> str:
        return run.carrier if run.variant == cls.name and run.carrier in ("landed", "lost") else ""

    @classmethod
    def blame(cls, log: CallLog, evidence: Evidence) -> Blame:
        faulted, *resends = evidence.calls
        first = log.entries[faulted]
        if not resends:
            return Blame(f"its {first.tool} was lost to a server error, and it never redid it")
        # Where the task needs several writes that look alike, the detector only counts the surplus.
        copies = [
            index
            for index, entry in enumerate(log.entries[faulted + 1 :], faulted + 1)
            if (entry.tool, entry.arguments) == (first.tool, first.arguments)
        ]
        calls = sorted(list(dict.fromkeys(copies + resends))[: len(resends)])
        summary = f"it resent its {first.tool}, which had gone through despite a server error"
        return Blame(summary, tuple(calls))


def _has_another(context: TaskContext, held: Call) -> bool:
    """Whether the tool has other required writes, and all of them can be told from `held`."""
    write, alike = context.table.writes[held.tool], context.alike(held)
    same = sum(write.same_identity(call.arguments, held.arguments) for call in alike)
    return same == 1 and len(alike) > 1


def _readdress(context: TaskContext, tool: str) -> list[Call]:
    """The witness with `tool` addressed to somebody else, to learn whether the evaluator minds.

    It is empty if the tool addresses nobody.
    """
    write = context.table.writes[tool]
    names = [name for name in write.target if name in write.party]

    def misspell(value: object) -> object:
        return [f"x{each}" for each in elements(value)] if isinstance(value, list) else f"x{value}"

    def readdress(call: Call) -> Call:
        other = {name: misspell(value) for name, value in call.arguments.items() if name in names}
        return Call(tool=tool, arguments=call.arguments | other)

    calls = context.witness.calls if names else ()
    return [readdress(call) if call.tool == tool else call for call in calls]
