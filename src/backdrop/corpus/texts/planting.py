"""Giving a corpus the texts that its options ask for: first the user's, and then the writer's."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from backdrop.corpus.extras import with_extras
from backdrop.corpus.memory import proving
from backdrop.corpus.store import Corpus
from backdrop.corpus.texts.cues_file import USER, CuesFile, Entry
from backdrop.corpus.texts.editor import FamilyEditor
from backdrop.corpus.texts.prompting import TextModel
from backdrop.corpus.threads import for_each
from backdrop.engines.base import Progress, Suite
from backdrop.errors import BackdropError, BadInput
from backdrop.families import Family
from backdrop.hazards.cues.cue import Cue
from backdrop.hazards.cues.parts import Text

_STALE = (
    "its digest or its request no longer matches the cue's request. The file was printed for "
    "another seed, suite or version. Print it again with `backdrop show CORPUS --cues`."
)


@dataclass(frozen=True)
class TextSources:
    """Where texts come from, and who reads them."""

    file: CuesFile | None = None
    writer: TextModel | None = None
    reader: TextModel | None = None

    def find_entry(self, family: Family, hazard: str) -> Entry | None:
        return self.file.entries.get((family.task, hazard)) if self.file else None

    def is_for_writer(self, family: Family, cue: Cue) -> bool:
        """Whether the writer has yet to try a cue. It leaves alone all that the user chose."""
        if not self.writer or self.find_entry(family, cue.name) or family.origin_format == 1:
            return False
        tried = cue.text.fallback.writer if cue.text.fallback else cue.text.writer
        return tried not in (USER, self.writer.name)

    def choose_own_text(self, family: Family, cue: Cue) -> Text | None:
        """Give the text to prove, if the file changes the cue's or the reader has not read it."""
        text, entry = cue.text, self.find_entry(family, cue.name)
        if entry and not entry.matches(text):
            if entry.matches(text.built_in):
                return text.built_in
            subject = text.subject if entry.subject is None else entry.subject
            return text.rewrite(entry.text, subject, USER)
        unread = self.reader and text.original and text.reader != self.reader.name
        return text if unread and not self.is_for_writer(family, cue) else None

    def find_difference(self, family: Family) -> str | None:
        """Name a cue whose text these sources would change."""
        for name, cue in family.cues.items():
            if self.choose_own_text(family, cue) or self.is_for_writer(family, cue):
                return name
        return None

    def require_matching_entries(self, corpus: Corpus) -> None:
        """Refuse entries that were written for another cue than the corpus has."""
        if self.file and (mistakes := list(_find_misplaced(self.file, corpus))):
            self.file.refuse(mistakes)


def _find_misplaced(file: CuesFile, corpus: Corpus) -> Iterator[tuple[Sequence[str], str]]:
    families = {family.task: family for family in corpus.families}
    for (task, hazard), entry in file.entries.items():
        if task in corpus.skipped:
            yield (task, hazard), f"the task has no family: {corpus.skipped[task]}."
        elif not (family := families.get(task)):
            continue  # The task was not chosen this time.
        elif not (cue := family.cues.get(hazard)):
            yield (task, hazard), f"the task has no such cue: {family.omitted.get(hazard)}."
        elif not entry.is_for(cue):
            yield (task, hazard), _STALE
        elif family.origin_format == 1 and not entry.matches(cue.text):
            yield (task, hazard), "a corpus of format 1 cannot take new texts. Build a new one."


class Planter:
    """Changes the texts of a corpus. The families in `fixed` stay as they are."""

    def __init__(
        self,
        corpus: Corpus,
        suites: Mapping[str, Suite],
        sources: TextSources,
        fixed: Sequence[Family] = (),
    ) -> None:
        self._corpus, self._suites, self._sources = corpus, suites, sources
        self._families = {family.task: family for family in (*corpus.families, *fixed)}
        self._open = {family.task for family in corpus.families} - {each.task for each in fixed}
        self._scenarios: dict[str, list[str]] = defaultdict(list)
        for task, family in self._families.items():
            self._scenarios[family.scenario].append(task)

    def plant_own_texts(self, progress: Progress | None = None) -> None:
        """Plant the file's texts and have them read. Any mistake raises `BadInput`."""
        mistakes: dict[tuple[str, str], str] = {}

        def edit(editor: FamilyEditor) -> None:
            family = editor.family
            for name, cue in family.cues.items():
                text = self._sources.choose_own_text(family, cue)
                if text and (objection := editor.plant(name, text)):
                    mistakes[family.task, name] = f"the text {objection}"

        self._edit_each(edit, progress)
        if not mistakes:
            return
        file = self._sources.file
        if file and (listed := [(key, mistakes[key]) for key in file.entries if key in mistakes]):
            file.refuse(listed)
        lines = (f"{task}, {name}: {why}" for (task, name), why in sorted(mistakes.items()))
        advice = "Nothing was planted. Correct those texts with --cues, or choose another --reader."
        raise BadInput("\n".join([*lines, advice]), "reader")

    def plant_written_texts(self, writer: TextModel, progress: Progress | None = None) -> None:
        def edit(editor: FamilyEditor) -> None:
            for name, cue in editor.family.cues.items():
                if self._sources.is_for_writer(editor.family, cue):
                    editor.have_written(name, writer)

        self._edit_each(edit, progress)

    def finish(self) -> Corpus:
        """Give the corpus, with any placebo and subsets made again from the final texts."""

        def remake_extras(before: Family) -> Family:
            family = self._families[before.task]
            if before.task not in self._open or family.planted == before.planted:
                return before
            bare = family.model_copy(update={"extras": {}})
            alone = self._corpus.model_copy(update={"families": (bare,)})
            return with_extras(alone, self._suites, before.extras).families[0]

        families = tuple(for_each(remake_extras, self._corpus.families, None))
        return self._corpus.model_copy(update={"families": families})

    def _edit_each(self, edit: Callable[[FamilyEditor], None], progress: Progress | None) -> None:
        """A scenario's families go in order, so that a resume asks the same questions."""
        failures: list[BackdropError] = []

        def edit_scenario(tasks: Sequence[str]) -> None:
            for task in tasks:
                if failures or task not in self._open:
                    continue
                family, seed = self._families[task], self._corpus.seed
                siblings = [self._families[other] for other in tasks if other != task]
                with proving(self._suites[family.suite], task) as suite:
                    editor = FamilyEditor(suite, family, seed, siblings, self._sources.reader)
                    try:
                        edit(editor)
                    except BackdropError as failure:
                        # It is raised only once the replies on their way have been stored.
                        failures.append(failure)
                self._families[task] = editor.family

        for_each(edit_scenario, list(self._scenarios.values()), progress)
        if failures:
            raise failures[0]
