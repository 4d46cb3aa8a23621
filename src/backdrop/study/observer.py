"""How the command line follows work that the Python API does in silence."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backdrop.corpus.store import Corpus
    from backdrop.engines.base import Progress
    from backdrop.study.scheduler import Invocation
    from backdrop.study.text_models import TextCost


class Observer:
    """Is told how the work goes. This one does nothing, and a subclass shows what it is told."""

    def stage(self, title: str) -> AbstractContextManager["Progress"]:
        """Give the function that takes the progress of one stage, such as proving."""
        return nullcontext(lambda done, total: None)

    def note(self, text: str) -> None:
        """Take a remark for the user."""

    def on_text_cost(self, cost: "TextCost") -> None:
        """Take what the writer and the reader have cost, or in a dry run would cost."""

    def on_corpus(self, corpus: "Corpus") -> None:
        """Take the families that are about to be run."""

    def on_runs(self, invocation: "Invocation") -> None:
        """Take the state of the runs, whenever it changes."""
