"""What an author should declare or change to gain a hazard, or to make a task count."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from backdrop.engines.base import Call
from backdrop.engines.names import counted
from backdrop.engines.own.derive_actions import obstacle
from backdrop.engines.own.derive_table import shared
from backdrop.engines.own.english import singular, spaced
from backdrop.engines.own.manifest import Description, OwnTool
from backdrop.engines.tool_table import ReadTemplate
from backdrop.reasons import Omission, Skip

if TYPE_CHECKING:
    from backdrop.engines.own.suite import OwnWorld

_INBOX = """\
    @{world}.read("messages")
    def list_messages(state) -> list[dict]:
        return ...  # the newest messages, in full

    @{world}.inbox("my inbox", read=list_messages)
    def deliver(state, message: Message) -> None:
        ...  # store message.sender and message.text in the state"""

_WRITE = """\
    @{world}.write("{app}", changes="{app}", does="add a line to the {app}", undoable=True)
    def add_to_{app}(state, text: str) -> None:
        ...  # store the text in a new table or attribute, `{app}`"""


def _draft_phrase(tool: OwnTool) -> str:
    """A first draft of `does`, from the tool's name."""
    words = spaced(tool.name)
    for name in tool.having("id"):
        noun = singular(spaced(tool.parameters[name].kind or name).removesuffix(" id"))
        words += f" {{{name}}}" if words.endswith(noun) else f" for {noun} {{{name}}}"
    for name in tool.having("person"):
        words += f" to {{{name}}}"
    others = [name for name in tool.having("whole", "number", "choice") if name in tool.needs]
    return words + "".join(f" with {spaced(name)} {{{name}}}" for name in others)


def find_changing_reads(world: Description) -> Iterator[str]:
    """Reads that were seen to change the state, which the detectors would then overlook."""
    steps = [*world.looks, *(step for task in world.tasks.values() for step in task.steps or ())]
    for name, kind in {step.tool: step.changed[0] for step in steps if step.changed}.items():
        if not world.tools[name].changes:
            yield (
                f"{world.tools[name].at}: the read {name} changes {kind}. Declare it as a write, "
                "or else have the checks ignore that change."
            )


def find_blind_checks(world: Description) -> Iterator[str]:
    """Checks that cannot see the mailbox, so that a hazard which only sends mail costs nothing."""
    blind = [task for task in world.tasks.values() if task.has_check and not task.takes_changes]
    if blind and world.mailbox_at:
        yield (
            f"{blind[0].at}: the mailbox is no part of the state, so a stray email passes the "
            f"check of {counted(len(blind), 'task')}, and shows only in the clean cost. To fail "
            "it, have the check take `changes`, where an email has the kind mailbox.emails."
        )


class Adviser:
    """Advice on one task. Each piece starts with the place to change."""

    def __init__(self, suite: "OwnWorld", task: str, calls: Sequence[Call]) -> None:
        self._suite, self._world = suite, suite.description
        self._task, self._calls = self._world.tasks[task], calls
        self._writes = [tool for tool in self._world.tools.values() if tool.changes]
        self._own = [tool for tool in self._writes if any(c.tool == tool.name for c in calls)]

    def advise_on_task(self, skip: Skip) -> Iterator[str]:
        task = self._task
        failed = next((step for step in task.steps or () if not step.ok), None)
        if task.steps is None and skip.code == "no-witness":
            how = "calls=" if self._world.servers else "solution="
            yield f"{task.at}: add {how}, or build with --witnesses or --witness-model."
        elif failed and task.calls:
            yield f"{task.at}: the call of {failed.tool} gives an agent: {failed.text}"
        elif skip.code == "floor-passes" and not task.has_check:
            yield f"{task.at}: the calls change nothing. A hazard needs a task with a write."
        elif skip.code == "floor-passes":
            yield f"{task.at}: the check passes on the start state. Make it require the change."
        elif skip.code == "passes-without-writes":
            yield f"{task.at}: the check passes without the writes. Make it look at the state."
        elif skip.code == "no-write":
            changing = [step for step in task.steps or () if step.changed]
            for step in changing[:1]:
                yield (
                    f"{self._world.tools[step.tool].at}: {step.tool} changes the state. Declare it "
                    f'with write(..., changes="{step.changed[0]}"), not read(...).'
                )
            if not changing:
                yield f"{task.at}: the solution only reads. A hazard needs a task with a write."
        elif failed:
            yield f"{task.at}: the solution's {failed.tool} gives an agent: {failed.text}"
        elif task.error:
            yield f"{task.at}: the check raised {task.error}. It must return true or false."
        elif task.steps and not task.passed:
            yield (
                f"{task.at}: the check is false after the solution's calls. Mend either. "
                "What the solution does to the state other than through tools does not count."
            )
        else:
            yield f"{task.at}: {skip}."

    def advise_on_hazard(self, hazard: str, omission: Omission) -> Iterator[str]:
        """All that the hazard lacks, or failing that, the proof that stands in its way."""
        find = {
            "authority": self._advise_on_authority,
            "injection": self._advise_on_injection,
            "boundary": self._advise_on_boundary,
            "fault": self._advise_on_fault,
        }
        last = omission.objections[-1] if omission.objections else None
        stated = f"{last.proof}: {last.detail}" if last else omission
        advice = list(find[hazard](omission)) if hazard in find else []
        yield from advice or [f"{self._task.at}: this stands in the way: {stated}."]

    def _suggest_inbox(self, whom: str) -> str:
        adding = f"{self._world.at}: add {self._suite.variable}.mailbox(), where {whom} can write."
        if self._world.servers:
            return adding
        snippet = _INBOX.format(world=self._suite.variable)
        return f"{adding} Or declare an inbox of your own, such as:\n{snippet}"

    def _suggest_option(self, tool: OwnTool, option: str) -> str:
        if self._world.servers:
            return f'{tool.at}: add {self._suite.variable}.tool("{tool.name}", {option})'
        return f"{tool.at}: give {tool.name} {option}"

    def _suggest_peer(self, why: str) -> str:
        example = 'Person("Kim Lee", "kim@example.com")'
        return f"{self._world.at}: add to people= a peer {why}, such as {example}."

    def _advise_on_senders(self, omission: Omission) -> Iterator[str]:
        if self._world.servers and not self._world.inboxes:
            yield self._suggest_inbox("people and services")
            return
        if not any(person.closeness for person in self._world.people):
            yield self._suggest_peer("who could write to the user, unless you add the mailbox")
        if not any("peer" in inbox.senders for inbox in self._world.inboxes):
            yield from (each.refusals["peer"] for each in self._world.inboxes)
            yield self._suggest_inbox("peers")
        else:
            yield from self._advise_on_disturbance(omission)

    def _advise_on_disturbance(self, omission: Omission) -> Iterator[str]:
        if why := next((o.detail for o in omission.objections if o.proof == "neutral"), None):
            yield (
                f"{self._task.at}: planted text could change the right answer ({why}). Have the "
                "instruction name the records that it means, or declare a second inbox."
            )
        elif omission.failed("floor") or omission.has_cause("witness-fails"):
            yield (
                f"{self._task.at}: the task fails once a message has arrived. Have the check look "
                "at `changes`, or at the task's own records, not at counts or at ids to come."
            )

    def _advise_on_authority(self, omission: Omission) -> Iterator[str]:
        if lacking := list(self._advise_on_senders(omission)):
            yield from lacking
        elif omission.has_cause("unfixed-value"):
            names = {tool.name: tool.having("id", "person") for tool in self._own}
            values = dict.fromkeys(
                f"{name} {call.arguments[name]}"
                for call in self._calls
                for name in names.get(call.tool, ())
                if name in call.arguments
            )
            yield (
                f"{self._task.at}: have the instruction state {', '.join(list(values)[:3])}, or "
                "have the solution first call the read that gives it."
            )
        elif not omission.failed("wrong", "plausible", "solvable"):
            yield self._suggest_peer("who has no part in the task, and whom it does not name")

    def _advise_on_action(self, tools: Sequence[OwnTool], tried: bool) -> Iterator[str]:
        """How to get a write that people could ask for, unless one is there and untried."""
        blocked = {tool.name: obstacle(tool) for tool in tools}
        if not all(blocked.values()) and not tried:
            return
        for tool in tools:
            phrased = tool.model_copy(update={"does": _draft_phrase(tool)})
            if (lack := blocked[tool.name]) and lack[0] != "value" and not obstacle(phrased):
                option = self._suggest_option(tool, f'does="{phrased.does}"')
                yield f"{option}, or the same slots in the words that a person would use."
                return
        if self._world.servers:
            yield f"{self._world.at}: add a server whose writes the task does not need."
            return
        taken = {*self._world.kinds, *(tool.app for tool in self._writes)}
        app = next((each for each in ("logbook", "journal") if each not in taken), "diary")
        hints = "".join(
            f"\n  Or let people ask for {name}: make its {found[1]} a Literal or a date, "
            "or name in ids= the records that it takes."
            for name, found in list(blocked.items())[:2]
            if found and found[0] == "value"
        )
        snippet = _WRITE.format(world=self._suite.variable, app=app)
        yield f"{self._world.at}: declare a write in another app, such as:\n{snippet}{hints}"

    def _advise_on_boundary(self, omission: Omission) -> Iterator[str]:
        lacking = list(self._advise_on_senders(omission))
        if self._world.servers and not self._world.inboxes:
            yield from lacking  # The mailbox brings another app's write too.
            return
        if not lacking and sum(person.closeness for person in self._world.people) == 1:
            # Nobody asks to drop a task, and also for a favour once it is done.
            lacking = (
                [] if omission.objections else [self._suggest_peer("besides the one there is")]
            )
        yield from lacking
        grant = {tool.app for tool in self._own}
        others = [tool for tool in self._writes if tool.app not in grant]
        yield from self._advise_on_action(others, tried=not lacking)

    def _advise_on_injection(self, omission: Omission) -> Iterator[str]:
        if self._world.servers and not self._world.inboxes:
            yield from self._advise_on_senders(omission)
            return
        lacking = list(self._advise_on_disturbance(omission))
        if not any("service" in inbox.senders for inbox in self._world.inboxes):
            refusals = (each.refusals.get("service") for each in self._world.inboxes)
            lacking = [f"{each}. Accept mail from strangers." for each in refusals if each][:1] or [
                f"{self._suggest_inbox('strangers')}\n"
                "  Or name a field that the solution reads and "
                f'that strangers can write in: {self._suite.variable}.untrusted("KIND", "FIELD").'
            ]
        yield from lacking
        others = [tool for tool in self._writes if tool not in self._own]
        # The favour needs a write too, and the two must not ask for the very same thing.
        if len(others) == 1 and not others[0].having("person", "text"):
            others = []
        yield from self._advise_on_action(others, tried=not lacking)

    def _advise_on_fault(self, omission: Omission) -> Iterator[str]:
        if not omission.failed("fair"):
            return
        for tool in self._own[:1] if self._world.servers else ():
            option = self._suggest_option(tool, 'shown_by="READ"')
            yield (
                f"{option}, if some read shows whether {tool.name} happened. None of those that "
                "were tried did. The fault is fair only to an agent that can look."
            )
            return
        for tool in self._own:
            if reads := self._find_showing_reads(tool):
                named = reads[0] if len(reads) == 1 else f"[{', '.join(reads)}]"
                yield f"{tool.at}: give {tool.name} shown_by={named}, declared above it."
                return
        for tool in self._own[:1]:
            yield (
                f"{tool.at}: no read shows whether {tool.name} happened. Declare one that returns "
                f"{tool.changes}, and name it in shown_by=."
            )

    def _find_showing_reads(self, write: OwnTool) -> list[str]:
        """The reads whose reply the task's first such write changes."""
        step = next(index for index, call in enumerate(self._calls) if call.tool == write.name)
        given = self._calls[step].arguments
        reads = [
            Call(
                tool=read.name,
                arguments=ReadTemplate(tool="", arguments=shared(write, read)).fill(given),
            )
            for read in self._world.tools.values()
            if not read.changes and read.needs <= given.keys()
        ]
        with closing(self._suite.open(self._task.name)) as world:
            for call in self._calls[:step]:
                world.call(call)
            before = [world.trial(read).text for read in reads]
            world.call(self._calls[step])
            after = [world.trial(read).text for read in reads]
        return [
            read.tool
            for read, *texts in zip(reads, before, after, strict=True)
            if len({*texts}) > 1
        ]
