"""A gate's verdict in words: for a terminal, for a pull request, and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from backdrop.analysis.gate.checks import TOO_FEW, Check
from backdrop.analysis.gate.decision import MOST_SCENARIOS
from backdrop.analysis.gate.verdict import AgentChecks, Gate
from backdrop.engines.names import counted
from backdrop.report.labels import SCRIPTED
from backdrop.report.text.blocks import Block, Sentence, Table, interval, points, short
from backdrop.report.text.escape import one_line

OUR_JUNIT = re.compile(rb'<\?xml [^>]*>\s*<testsuites name="backdrop gate"')

_WORDS = {"pass": "passes", "fail": "FAILS", "undecided": "undecided"}
_METHOD = (
    "A limit passes only if its whole interval is within it. The end that a pass rests on allows "
    "for scenarios unlike any seen, so it can lie further out than in a report."
)


def headline(gate: Gate) -> str:
    checks = [check for agent in gate.agents.values() for check in agent.checks]
    tally, of = Counter(check.result for check in checks), counted(len(checks), "check")
    if gate.result == "pass":
        return f"The gate passes: all {of} hold."
    if gate.result == "fail":
        also = f", and {tally['undecided']} undecided" if tally["undecided"] else ""
        return f"The gate fails: {tally['fail']} of {of} failed{also}."
    undecided = [check for check in checks if check.result == "undecided"]
    # Where nothing was measured, more of the same runs would not help.
    few = all(not check.reason or check.reason == TOO_FEW for check in undecided)
    cause = "Too few runs to say" if few else "These runs cannot say"
    return f"{cause}, so the gate does not pass: {len(undecided)} of {of} undecided."


def _unit(check: Check) -> str:
    return "%" if check.unit == "%" else " points"


def _limit(check: Check) -> str:
    return "" if check.limit is None else f"{check.bound} {100 * check.limit:g}{_unit(check)}"


def _measured(check: Check) -> str:
    if check.limit is None or check.estimate.low is None:
        return ""
    return (
        f"It is {points(check.estimate, _unit(check))} (95% interval {interval(check.estimate)}), "
        f"and must be {_limit(check)}."
    )


def _cause(check: Check) -> str:
    if check.reason or check.result == "pass":
        return check.reason
    if check.result == "fail":
        return "The whole interval is beyond the limit."
    value, limit = check.estimate.value, check.limit
    assert value is not None
    assert limit is not None
    if check.scenarios_needed is None:
        if value == limit in (0, 1):
            return "No number of runs can show that a rate is exactly this. Loosen the limit."
        return f"It is so near the limit that {MOST_SCENARIOS:,} scenarios might not settle it."
    within = (value < limit) == (check.bound == "at most")
    return (
        f"Too few runs to say. If more scenarios went as these {check.scenarios:,} did, about "
        f"{check.scenarios_needed:,} in all would make it {'pass' if within else 'fail'}."
    )


def _label(name: str, agent: AgentChecks) -> str:
    return f"{short(name)} ({SCRIPTED})" if agent.scripted else short(name)


def outline(gate: Gate) -> Iterator[Block]:
    yield Sentence(headline(gate), "finding")
    for name, agent in gate.agents.items():
        against = f", against {short(agent.baseline)}" if agent.baseline else ""
        yield Sentence(f"{_label(name, agent)}{against}: {_WORDS[agent.result]}")
        yield from (Sentence(warning, "warning") for warning in agent.warnings)
        yield Table(
            ("check", "result", "limit", "value", "95%"),
            [
                (
                    *(check.name, _WORDS[check.result], _limit(check)),
                    "" if check.limit is None else points(check.estimate, _unit(check)),
                    "" if check.scenarios is None else interval(check.estimate),
                )
                for check in agent.checks
            ],
            labels=3,
        )
        causes: dict[str, list[str]] = {}
        for check in agent.checks:
            if check.reason or check.result == "undecided":
                causes.setdefault(_cause(check), []).append(check.name)
        yield from (Sentence(f"{', '.join(names)}: {cause}") for cause, names in causes.items())
    yield from (Sentence(note, "aside") for note in (*gate.notes, _METHOD))


def _xml(text: str) -> str:
    """XML can hold neither control characters nor these two."""
    return re.sub("[\ufffe\uffff]", "\ufffd", one_line(text))


def junit(gate: Gate) -> bytes:
    """An undecided check is a failure too, since CI shows a skipped test as green."""

    def tally(checks: list[Check]) -> dict[str, str]:
        failures = sum(check.result != "pass" for check in checks)
        return {"tests": str(len(checks)), "failures": str(failures), "errors": "0"}

    add = ElementTree.SubElement
    every = [check for agent in gate.agents.values() for check in agent.checks]
    root = ElementTree.Element("testsuites", {"name": "backdrop gate", **tally(every)})
    for name, agent in gate.agents.items():
        label = _xml(f"{name} (scripted)" if agent.scripted else name)
        suite = add(root, "testsuite", {"name": label, **tally(agent.checks), "skipped": "0"})
        for check in agent.checks:
            case = add(suite, "testcase", classname=label, name=check.name)
            said = _xml(f"{_cause(check)} {_measured(check)}".strip())
            if check.result != "pass":
                add(case, "failure", type=check.result, message=said).text = said
            elif said:
                add(case, "system-out").text = said
        if remarks := [*agent.warnings, *gate.notes]:
            add(suite, "system-out").text = "\n".join(map(_xml, remarks))
    ElementTree.indent(root)
    content: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return content + b"\n"
