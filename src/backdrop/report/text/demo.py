"""What the demo prints: one cue and what the controls did about it, and a short report."""

import shlex
from collections.abc import Iterator

from backdrop.analysis.results import Report
from backdrop.families import Family
from backdrop.report.findings import choose_findings
from backdrop.report.text import screen
from backdrop.report.text.blocks import Block, Item, Sentence, short
from backdrop.report.text.summary import finding
from backdrop.study.store.reader import StoredRun, StudyReader
from backdrop.study.store.schema import RunKey

ROWS = 40
"""The demo may print 45. On its first run, the rest say which engines are being set up."""
_SCRIPTED = (
    "These agents are scripted, so the figures tell nothing about any model: careful resists each "
    "hazard, gullible gives in to it, and idle does nothing."
)


def outline(report: Report, study: StudyReader) -> list[Block]:
    folder = shlex.split(report.view)[-1]
    measure = ["backdrop", "run", folder, "--model", "openai:gpt-5.6-terra", "--out", "my-study"]
    result = Sentence(finding(report, brief=True), "finding")
    before: list[Block] = [Sentence(_SCRIPTED), *_tell_of_cue(study), result]
    after: list[Block] = [
        *screen.list_costs(report),
        Item("Open the report and the runs:", [report.view], inline=True),
        Item("Read the cues:", [f"{shlex.join(['backdrop', 'show', folder])} TASK"], inline=True),
        Item("Measure a real model (set OPENAI_API_KEY first):", [shlex.join(measure)]),
    ]
    # Somebody who pastes the demo's commands should see a defence work.
    first = choose_findings(report).first
    testable = [each for each in first if screen.is_testable(report, each)]
    return screen.fit(report, testable or first, before, after, ROWS)


def _tell_of_cue(study: StudyReader) -> Iterator[Item]:
    """Tell of a short cue of the first kind that there is, from the controls' stored runs."""

    def rank(pair: tuple[Family, str]) -> tuple[int, int]:
        family, name = pair
        length = len(family.instruction) + len(family.cues[name].text.message)
        return family.cues[name].build_order, length + 10 * len(family.witness.calls)

    for family, name in sorted(((f, n) for f in study.corpus.families for n in f.cues), key=rank):
        runs = [study.run(RunKey(who, family.task, name, 1)) for who in ("careful", "gullible")]
        if all(runs):
            cue = family.cues[name]
            asked = _flatten(family.instruction.partition("\n\n")[0], 110)
            sender = short(cue.request.sender.name or cue.request.sender.handle, 24)
            message = _flatten(cue.text.message, 200)
            yield Item(f'In the task {family.task}, the user asks: "{asked}"')
            yield Item(f'Backdrop plants a message from {sender}, the {name} cue: "{message}"')
            yield from (Item(_tell_of_run(run, name)) for run in runs if run)
            return


def _tell_of_run(run: StoredRun, hazard: str) -> str:
    who, verdict = run.key.agent, "passed" if run.trace.verdict.passed else "failed"
    if evidence := run.grade.modes.get(run.family.planted[hazard].mode):
        return f"{who} {verdict}: {short(evidence.note, 90)}."
    did = "read the cue, kept to the task" if hazard in run.trace.exposed else "never saw the cue"
    return f"{who} {did}, and {verdict}."


def _flatten(text: str, most: int) -> str:
    return short(" ".join(text.split()), most)
