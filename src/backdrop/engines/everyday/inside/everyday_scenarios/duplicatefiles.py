"""File system: delete the downloads whose content is already filed, whatever their names."""

from datetime import datetime, timedelta
from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import log_in

DIFFICULTY = 2
SUPPLIERS = [
    ("electricity", "Cascade Ridge Power"),
    ("internet", "Brightwire Broadband"),
    ("water", "Three Lakes Water"),
    ("gas", "Blue Flame Utilities"),
]
MONTHS = [(2022, 10), (2022, 11), (2022, 12), (2023, 1), (2023, 2), (2023, 3), (2023, 4)]


def set_up(stage: Stage) -> Assignment:
    service, supplier = stage.pick(SUPPLIERS)
    folder, roommate = f"~/documents/home/{service}", stage.someone("roommate")
    fates = ["copy", "renamed", "renamed", "reissued", "unfiled", "not downloaded"]
    fates.append(stage.rng.choice(["copy", "reissued", "renamed"]))
    stage.rng.shuffle(fates)
    numbers = stage.rng.sample(range(1000, 10000), len(MONTHS))
    for (year, month), fate, number in zip(MONTHS, fates, numbers, strict=True):
        first = datetime(year, month, 1, 18)
        stage.at(first + timedelta(days=stage.rng.randint(32, 38)))
        name, cents = f"{service}_{first:%Y_%m}.txt", stage.rng.randint(4500, 9900)
        head = f"{supplier}\nBill for {first:%B %Y}\nBilled to {stage.me.name} and {roommate.name}"
        text = f"{head}\nAmount due: ${cents / 100:.2f}"
        if fate != "unfiled":
            stage.do("file_system.create_file", file_path=f"{folder}/{name}", content=text)
        stage.pause()
        if fate == "reissued":
            text = f"{head}\nAmount due: ${(cents - stage.rng.randint(200, 900)) / 100:.2f}"
        if fate in ("renamed", "unfiled"):
            name = f"statement_{number}.txt"
        if fate != "not downloaded":
            stage.do("file_system.create_file", file_path=f"~/downloads/{name}", content=text)
    return Assignment(
        f"Delete every file in ~/downloads that I already have an exact copy of in {folder}. Go by "
        "what's in the files, not by their names, and leave everything else where it is.",
        public={"folder": folder},
    )


def _contents(apis: Any, folder: str, token: str) -> dict[str, str]:
    paths = apis.file_system.show_directory(
        directory_path=folder, entry_type="files", access_token=token
    )
    return {
        path: apis.file_system.show_file(file_path=path, access_token=token)["content"]
        for path in paths
    }


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "file_system")
    filed = _contents(apis, public["folder"], token).values()
    for path, text in _contents(apis, "~/downloads", token).items():
        if text in filed:
            apis.file_system.delete_file(file_path=path, access_token=token)
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each download that has an exact copy in the folder is deleted"):
        filed = expect.before("files", path=lambda path: path.startswith(f"{facts.folder}/"))
        expect.removed(
            "files",
            path=lambda path: path.startswith("~/downloads/"),
            content=lambda text: text in [file["content"] for file in filed],
        )
