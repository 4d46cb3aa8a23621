"""The `status` command."""

from json import dumps

from backdrop import api
from backdrop.cli.options import AsJson, StudyFolder


def status(study: StudyFolder, json: AsJson = False) -> None:
    """Say how far a study has got. It works while the study is running."""
    from backdrop.cli.display import print_blocks
    from backdrop.report.text import progress

    found = api.status(study)
    if json:
        print(dumps(found, indent=1))
    else:
        print_blocks(progress.status_blocks(found))
