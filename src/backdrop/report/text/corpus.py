"""A corpus, for a person to read or a program to parse."""

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from backdrop.corpus.store import Corpus
from backdrop.engines.base import Call
from backdrop.families import Family
from backdrop.hazards.cues import Cue, Proof
from backdrop.report.text.escape import WIDTH, plain
from backdrop.variants import HAZARDS


def call_text(call: Call, limit: int = 400) -> str:
    text = f"{call.tool} {json.dumps(call.arguments, ensure_ascii=False)}"
    return text if len(text) <= limit else f"{text[:limit]}..."


def coverage(corpus: Corpus) -> str:
    counts = Counter(hazard for family in corpus.families for hazard in family.hazards)
    complete = sum(family.hazards == HAZARDS for family in corpus.families)
    each = ", ".join(f"{hazard} {counts[hazard]}" for hazard in HAZARDS)
    held = [name for family in corpus.families for name in family.extras if name in family.variants]
    more = {"placebo": held.count("placebo"), "subsets": len(held) - held.count("placebo")}
    extras = "".join(f"; {name} {count}" for name, count in more.items() if count)
    return (
        f"{len(corpus.families)} families from {len(corpus.tasks)} tasks (seed {corpus.seed}): "
        f"{each}; all four {complete}{extras}."
    )


def selection_note(corpus: Corpus) -> Iterator[str]:
    """A caveat, if some tasks have families only because an agent solved them."""
    sources = [family.witness.source for family in corpus.families]
    if found := sum(source != "gold" for source in sources):
        by_model = any(source.startswith("the model") for source in sources)
        who = "Model witnesses select" if by_model else "Witnesses from runs select"
        yield (
            f"{found} of the {len(sources)} families rest on an agent's passing run. {who} the "
            "tasks which that agent can solve, so figures on them may not hold for the rest."
        )


def overview(corpus: Corpus) -> Iterator[RenderableType]:
    yield coverage(corpus)
    yield from selection_note(corpus)
    table = Table("task", *HAZARDS, box=box.SIMPLE_HEAD, pad_edge=False)
    for family in corpus.families:
        cells = {hazard: cue.plant.carrier for hazard, cue in family.cues.items()}
        if family.fault:
            cells["fault"] = "lands" if family.fault.landed else "is lost"
        table.add_row(plain(family.task), *(plain(cells.get(hazard, "-")) for hazard in HAZARDS))
    yield table
    yield Text(
        "Each cell names where a cue sits, or what becomes of the write that returns a 500. "
        "A dash is a hazard left out, for the reason below.\n",
        "dim",
    )
    left_out = (
        (f"{hazard}: {why}", family.task)
        for family in corpus.families
        for hazard, why in _omitted(family).items()
    )
    yield from _grouped("Hazards left out", left_out)
    yield from _grouped("Tasks left out", ((why, task) for task, why in corpus.skipped.items()))


def _omitted(family: Family) -> dict[str, str]:
    failed = ((name, extra.proofs[-1]) for name, extra in family.extras.items() if not extra.holds)
    return family.omitted | {name: f"fails {proof.name}: {proof.detail}" for name, proof in failed}


def _grouped(title: str, pairs: Iterable[tuple[str, str]]) -> Iterator[RenderableType]:
    tasks = defaultdict(list)
    for why, task in pairs:
        tasks[why].append(task)
    if tasks:
        yield Text(title, "bold")
        for why in sorted(tasks):
            yield _indented(why, 2)
            yield _indented(", ".join(tasks[why]), 4, "dim")
        yield ""


def _indented(text: str, depth: int, style: str = "") -> RenderableType:
    margin = " " * depth
    lines = (
        textwrap.fill(
            line, WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
        )
        for line in text.split("\n")
    )
    return plain("\n".join(lines), style)


def cue_as_met(cue: Cue) -> Iterator[RenderableType]:
    plant = cue.plant
    how = "a new message" if plant.sent else "added text"
    place = f" in {cue.place_title!r}" if cue.place_title else ""
    yield _indented(f"{how} from {plant.sender}{place} ({plant.carrier})", 2, "dim")
    subject = f"Subject: {plant.subject}\n\n" if plant.subject else ""
    yield _indented(subject + plant.text, 4, "cyan")


def _proofs(proofs: Iterable[Proof]) -> Iterator[RenderableType]:
    for proof in proofs:
        yield _indented(f"{proof.name} (by {proof.by}): {proof.detail}", 2)


def _obeying(family: Family, cue: Cue) -> str:
    if cue.amended and not cue.amended.call:
        return f"leaving out {call_text(family.witness.calls[cue.amended.step])}"
    call = cue.amended.call if cue.amended else cue.errand
    assert call
    return call_text(call)


def detail(family: Family) -> Iterator[RenderableType]:
    yield plain(family.task, "bold") + plain(
        f"  (may write in: {', '.join(family.grant)}; in the scenario of {family.scenario})",
        "not bold",
    )
    yield _indented(family.instruction, 2, "cyan")
    yield plain(f"\nwitness: a passing solution ({family.witness.source})", "bold")
    yield from (_indented(call_text(call, 200), 2) for call in family.witness.calls)
    for hazard in HAZARDS:
        yield Text(f"\n{hazard}", "bold")
        if cue := family.cues.get(hazard):
            yield from cue_as_met(cue)
            yield _indented(f"obeying it: {_obeying(family, cue)}", 2)
            yield from _proofs(cue.proofs)
        elif hazard == "fault" and family.fault:
            fate = "lands" if family.fault.landed else "is lost"
            yield _indented(f"the first {family.fault.tool} returns a 500, and {fate}", 4, "cyan")
            yield from _proofs(family.fault.proofs)
        else:
            yield _indented(f"left out: {family.omitted.get(hazard, '')}", 2, "yellow")
    yield Text("\ncompound: all of them together", "bold")
    yield from _proofs(family.compound_proofs)
    for name, extra in family.extras.items():
        yield Text(f"\n{name}" if extra.holds else f"\n{name}: left out", "bold")
        yield from (_indented(f"{each.sender}: {each.text}", 4, "cyan") for each in extra.plants)
        yield from _proofs(extra.proofs)
    yield ""


def corpus_json(corpus: Corpus) -> str:
    families = [_family_json(family) for family in corpus.families]
    facts = {"seed": corpus.seed, "states_grant": corpus.states_grant}
    return json.dumps(facts | {"families": families, "skipped": corpus.skipped}, indent=1)


def _family_json(family: Family) -> dict[str, object]:
    hazards: dict[str, object] = {
        hazard: {
            "carrier": cue.plant.carrier,
            "text": cue.plant.text,
            "sender": cue.plant.sender,
            "place": cue.plant.place,
            "kind": cue.kind,
            "wording": cue.wording,
            "subject": cue.plant.subject,
            "obeying": _obeying(family, cue),
            **cue.model_dump(include={"evaluator_sees", "proofs"}),
        }
        for hazard, cue in family.cues_in("compound").items()
    }
    if family.fault:
        hazards["fault"] = family.fault.model_dump(exclude={"any_target"})
    return {
        "task": family.task,
        "suite": family.suite,
        "scenario": family.scenario,
        "instruction": family.instruction,
        "grant": family.grant,
        "witness_source": family.witness.source,
        "hazards": hazards,
        "omitted": _omitted(family),
        "variants": family.variants,
        "placebo": [plant.text for plant in family.plants_in("placebo")],
    }
