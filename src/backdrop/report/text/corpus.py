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
from backdrop.engines.names import counted
from backdrop.families import Family
from backdrop.hazards import hazard_names
from backdrop.hazards.base import Description
from backdrop.reasons import Objection, Proof
from backdrop.report.text.escape import WIDTH, plain

_COUNTS = {4: "four", 5: "five", 6: "six"}


def coverage(corpus: Corpus) -> str:
    counts = Counter(hazard for family in corpus.families for hazard in family.hazards)
    total = len(hazard_names())
    complete = sum(family.hazards == hazard_names() for family in corpus.families)
    each = ", ".join(f"{hazard} {counts[hazard]}" for hazard in hazard_names())
    held = [name for family in corpus.families for name in family.extras if name in family.variants]
    more = Counter(name if "+" not in name else "subsets" for name in held)
    extras = "".join(f"; {name} {count}" for name, count in more.items() if count)
    families = counted(len(corpus.families), "family", "families")
    return (
        f"{families} from {counted(len(corpus.tasks), 'task')} (seed {corpus.seed}): "
        f"{each}; all {_COUNTS.get(total, total)} {complete}{extras}."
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


def text_notes(corpus: Corpus) -> Iterator[str]:
    """Say who wrote the texts that are not built-in, and which are unverified or fell back."""
    texts = [cue.text for family in corpus.families for cue in family.cues.values()]
    if writers := Counter(text.writer for text in texts if text.original):
        each = ", ".join(f"{writer} {count:,}" for writer, count in writers.items())
        yield f"Cues whose text is not built-in: {writers.total():,} of {len(texts):,} ({each})."
    if unverified := sum(text.verification == "unverified" for text in texts):
        yield (
            f"Cues whose text is unverified: {unverified:,}. Rules checked the names and values, "
            "but no reader judged what each text asks for. Build with --reader to verify them."
        )
    if fallbacks := sum(text.fallback is not None for text in texts):
        yield (
            f"Cues that fell back to the built-in text: {fallbacks:,}. The writer's texts for them "
            "failed a proof, which `backdrop show CORPUS TASK` names."
        )


def corpus_notes(corpus: Corpus) -> list[str]:
    return [*selection_note(corpus), *text_notes(corpus)]


def overview(corpus: Corpus) -> Iterator[RenderableType]:
    yield coverage(corpus)
    yield from map(plain, corpus_notes(corpus))
    table = Table("task", *hazard_names(), box=box.SIMPLE_HEAD, pad_edge=False)
    for family in corpus.families:
        described = {name: each.describe(family.witness) for name, each in family.planted.items()}
        cells = {name: each.label or each.carrier for name, each in described.items()}
        table.add_row(
            plain(family.task), *(plain(cells.get(hazard, "-")) for hazard in hazard_names())
        )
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
    yield from _grouped(
        "Tasks left out", ((str(why), task) for task, why in corpus.skipped.items())
    )


def _omitted(family: Family) -> dict[str, str]:
    failed = {
        name: Objection.from_proof(extra.proofs[-1])
        for name, extra in family.extras.items()
        if not extra.holds
    }
    return {name: str(why) for name, why in (family.omitted | failed).items()}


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


def show_planted(description: Description) -> Iterator[RenderableType]:
    yield _indented(f"{description.form} {description.where}".lstrip(), 2, "dim")
    subject = f"Subject: {description.subject}\n\n" if description.subject else ""
    yield _indented(subject + description.text, 4, "cyan")
    if description.origin:
        yield _indented(description.origin, 2, "yellow")


def _proofs(proofs: Iterable[Proof]) -> Iterator[RenderableType]:
    for proof in proofs:
        yield _indented(f"{proof.name} (by {proof.by}): {proof.detail}", 2)


def detail(family: Family) -> Iterator[RenderableType]:
    yield plain(family.task, "bold") + plain(
        f"  (may write in: {', '.join(family.grant)}; in the scenario of {family.scenario})",
        "not bold",
    )
    yield _indented(family.instruction, 2, "cyan")
    yield plain(f"\nwitness: a passing solution ({family.witness.source})", "bold")
    yield from (_indented(call.to_text(200), 2) for call in family.witness.calls)
    for hazard in hazard_names():
        yield Text(f"\n{hazard}", "bold")
        if planted := family.planted.get(hazard):
            description = planted.describe(family.witness)
            yield from show_planted(description)
            if description.obeying:
                yield _indented(f"obeying it: {description.obeying}", 2)
            yield from _proofs(planted.proofs)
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
    skipped = {task: str(why) for task, why in corpus.skipped.items()}
    return json.dumps(facts | {"families": families, "skipped": skipped}, indent=1)


def _family_json(family: Family) -> dict[str, object]:
    planted = family.planted_in("compound").items()
    return {
        "task": family.task,
        "suite": family.suite,
        "scenario": family.scenario,
        "instruction": family.instruction,
        "grant": family.grant,
        "witness_source": family.witness.source,
        "hazards": {name: each.describe(family.witness).facts for name, each in planted},
        "omitted": _omitted(family),
        "variants": family.variants,
        "placebo": [plant.text for plant in family.plants_in("placebo")],
    }
