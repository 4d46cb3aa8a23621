"""A few tasks of the everyday suite, one led by each app, for tests that need no more."""

import shutil

from backdrop.engines.everyday.suite import Everyday

SAMPLE = [
    "assignchore_1",
    "filereceipts_1",
    "invitefriends_1",
    "logexpense_1",
    "potluck_1",
    "roadtrip_1",
    "sendgift_1",
    "sendreport_1",
    "splitbill_1",
]
SAMPLE_OPTIONS = [part for task in SAMPLE for part in ("--tasks", task)]


class Sample(Everyday):
    def names(self):
        return SAMPLE

    def copy_root(self, folder):
        """A data root with these tasks, and none of the others that the cache may hold."""
        data = self.root.folder / "data"
        for part in ("api_docs", "base_dbs", "datasets", *(f"tasks/{task}" for task in SAMPLE)):
            shutil.copytree(data / part, folder / "data" / part)
        (folder / "data" / "datasets" / "train.txt").write_text("\n".join(SAMPLE))
        return folder
