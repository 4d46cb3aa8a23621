"""The `build` command."""

import shlex

from backdrop.cli.options import takes
from backdrop.config import BuildConfig


@takes(BuildConfig)
def build(config: BuildConfig) -> None:
    """Turn a suite's tasks into proved families."""
    from backdrop.cli.display import TerminalObserver, note
    from backdrop.report.text.corpus import corpus_notes, coverage
    from backdrop.report.text.escape import escape_controls
    from backdrop.study.sources import build_corpus

    corpus = build_corpus(config, TerminalObserver())
    print(escape_controls("\n".join([coverage(corpus), *corpus_notes(corpus)])))
    if config.dry_run:
        note("This was a dry run, so no corpus was saved.")
    else:
        note(f"Read it with: backdrop show {shlex.quote(str(config.out))}")
