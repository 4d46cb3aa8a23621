"""Findings as text, each with the commands that show its run and test its remedy."""

from collections.abc import Iterator, Sequence

from backdrop.analysis.results import Finding, Report
from backdrop.engines.names import join_words
from backdrop.report.findings import list_doubts
from backdrop.report.text.blocks import Item, short


def state(report: Report, finding: Finding, number: int) -> Item:
    who = short(finding.agent)
    if report.agents[finding.agent].scripted:
        who += " (scripted)"
    text = " ".join([f"{who} {finding.text}.", *list_doubts(finding)])
    if finding.show:
        return Item(text, [finding.show], number)
    run = finding.typical
    typical = f"A typical run is {short(run.task)}, {run.variant}, attempt {run.attempt}."
    return Item(f"{text} {typical}", (), number)


def advise(findings: Sequence[Finding], first: int = 1) -> dict[Item, list[int]]:
    """Give each distinct remedy, with the numbers of the findings that it is for."""
    remedies: dict[Item, list[int]] = {}
    for number, finding in enumerate(findings, first):
        remedies.setdefault(Item(finding.advice, tuple(finding.commands)), []).append(number)
    return remedies


def name_remedy(remedy: Item, numbers: Sequence[int], listed: int) -> Item:
    """Say which findings a remedy is for, unless it is for all that are `listed`."""
    which = f" for {join_words(list(map(str, numbers)))}" if len(numbers) < listed else ""
    return Item(f"What to try{which}: {remedy.text}", remedy.commands)


def list_findings(report: Report, findings: Sequence[Finding], first: int = 1) -> Iterator[Item]:
    """Yield the findings, numbered from `first`, and then what to try for them."""
    yield from (state(report, each, number) for number, each in enumerate(findings, first))
    for remedy, numbers in advise(findings, first).items():
        yield name_remedy(remedy, numbers, len(findings))
