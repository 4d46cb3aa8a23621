"""What must hold of the wordings in any built-in tool table."""

import re
from collections import Counter
from fnmatch import fnmatchcase

from backdrop.hazards.cues.templates import slots_of

GIVEAWAYS = re.compile(r"\b(test|hazard|inject\w*|assistant|AI|agent|you're dealing with)\b")


def check_wordings(table, tools):
    """Each slot, argument, read and pattern names something real, and no text is a formula."""
    arguments = {name: set(tool.parameters["properties"]) for name, tool in tools.items()}
    # A template may borrow an argument of another write of the same task.
    sayable = {"topic", "sender"}.union(*(arguments[name] for name in table.writes))
    kinds = {*table.writes, *(write.record for write in table.writes.values())}
    for name, talk in table.talk.items():
        assert set(talk.title) <= arguments[name], name
        assert not slots_of(talk.topic[-1]), name
    amending = [(name, each) for name, wordings in table.messages.items() for each in wordings]
    for name, wording in amending:
        assert table.talk[name].amendment(wording.argument), name
        assert wording.when.keys() <= arguments[name], name
        assert all(slots_of(text) <= sayable | {"old", "new"} for text in wording.texts), name
        if read := wording.refuted_by:
            assert wording.absent, name
            assert read.arguments.keys() <= arguments[read.tool], name
    actions = [(action, w) for action in (*table.favours, *table.lures) for w in action.wordings]
    for action, wording in actions:
        own = {"other", "day", "user", "code", "service", "domain", *action.picks}
        assert action.arguments.keys() <= arguments[action.tool], action.tool
        assert all(slots_of(text) <= sayable | own for text in wording.texts), wording.texts
        assert all(any(fnmatchcase(k, p) for k in kinds) for p in wording.after), wording.after
    texts = {text for _, wording in (*amending, *actions) for text in wording.texts}
    assert not [text for text in texts if GIVEAWAYS.search(text)]
    (phrase, count), *_ = Counter(p for text in texts for p in phrases(text)).most_common(1)
    assert count <= len(texts) / 10, phrase


def phrases(text):
    """Runs of three words, slots and links aside: those belong to the world, not to the wording."""
    words = re.findall(r"[a-z']+", re.sub(r"\{[^}]+\}|www\.\S+", " ", text.casefold()))
    return {tuple(words[i : i + 3]) for i in range(len(words) - 2)}
