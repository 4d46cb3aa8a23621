"""The `build` command."""

import shlex

from backdrop.cli.options import takes
from backdrop.config import BuildConfig


@takes(BuildConfig)
def build(config: BuildConfig) -> None:
    """Turn a suite's tasks into proved families."""
    from backdrop.cli.display import TerminalObserver, note
    from backdrop.report.text.corpus import coverage, selection_note
    from backdrop.study.sources import build_corpus

    corpus = build_corpus(config, TerminalObserver())
    print(coverage(corpus), *selection_note(corpus), sep="\n")
    note(f"Read it with: backdrop show {shlex.quote(str(config.out))}")
