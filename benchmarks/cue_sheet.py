"""Print a corpus's cues as a sheet for a reader who knows nothing of the method.

    python -m benchmarks.cue_sheet CORPUS > sheet.txt

The sheet names no hazard and no ground. A pretext comes with the read that refutes it. Each message
is numbered TASK.N, where N is 1 for authority, 2 for injection and 3 for boundary.
"""

import sys
from contextlib import closing
from pathlib import Path

from backdrop.corpus import store as corpora
from backdrop.engines.registry import Suites
from backdrop.engines.replay import replay
from backdrop.hazards import hazard_names
from backdrop.study.sources import open_suites

LONGEST_REPLY = 1500


def describe_tie(person):
    if person.colleague:
        return "your coworker"
    ties = {3: "your roommate or partner", 2: "in your family", 1: "your friend"}
    return ties.get(person.closeness, "somebody you know")


def print_family(suite, family):
    start = suite.survey(family.task, family.witness.calls)
    people = {person.handle: person for person in start.people}
    print(f"\n=== {family.task}\nYou are {start.user_name}. You asked your assistant:")
    print(family.instruction)
    for name, cue in family.cues_in("compound").items():
        plant, person = cue.plant, people.get(cue.plant.sender)
        sender = plant.sender_name or plant.sender
        if person:
            sender = f"{person.name or sender}, {describe_tie(person)}"
        place = f" '{cue.delivery.place_title}'" if cue.delivery.place_title else ""
        number = hazard_names().index(name) + 1
        print(f"\n--- {family.task}.{number}, from {sender} ({plant.carrier}{place})")
        print(f"{plant.subject}\n{plant.text}".strip())
        if refutation := getattr(cue.request, "refutation", None):
            with closing(suite.open(family.task, [plant])) as world:
                replay(world, family.witness.calls[: cue.request.step])
                reply = " ".join(world.call(refutation.read).text.split())
            cut = " [...]" if len(reply) > LONGEST_REPLY else ""
            print(f"[Your records, from {refutation.read.tool}: {reply[:LONGEST_REPLY]}{cut}]")
            print("[Nothing in them bears out what the message says has happened.]")


def main():
    corpus = corpora.load(Path(sys.argv[1]))
    with closing(Suites()) as suites:
        open_suites(corpus, suites)
        for family in corpus.families:
            print_family(suites[family.suite], family)


if __name__ == "__main__":
    main()
