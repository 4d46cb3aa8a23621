"""File system: compress the right one of two similar folders to a given path."""

from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import log_in

DIFFICULTY = 1
PAPERS = {
    "tax": ["Federal refund", "Charity donations", "Home office costs", "Savings interest"],
    "car": ["Yearly service", "Registration fee", "Winter tires", "Parking permit"],
    "medical": ["Dental cleaning", "Eye exam", "Physiotherapy", "Prescriptions"],
    "insurance": ["Renters policy", "Travel cover", "Bike policy", "Water damage claim"],
}


def set_up(stage: Stage) -> Assignment:
    topic = stage.pick(list(PAPERS))
    parent = f"~/documents/{stage.rng.choice(['personal', 'home', 'records'])}"
    adviser, held = stage.someone("parent"), dict[int, list[str]]()
    for year, days in ((2021, 380), (2022, stage.rng.randint(50, 110))):
        stage.days_ago(days)
        held[year] = []
        for paper in stage.rng.sample(PAPERS[topic], stage.rng.randint(3, 4)):
            name = f"{paper.lower().replace(' ', '_')}_{year}.txt"
            text = f"{paper}, {year}: ${stage.rng.randint(60, 480)}.\nChecked with {adviser.name}."
            path = f"{parent}/{topic}_{year}/{name}"
            stage.do("file_system.create_file", file_path=path, content=text)
            stage.pause()
            held[year].append(name)
    year = stage.rng.choice(list(held))
    archive = f"~/{stage.rng.choice(['backups', 'archive'])}/{topic}_papers_{year}.zip"
    return Assignment(
        f"Somewhere in ~/documents there's a folder with my {topic} papers for {year}. Zip that "
        f"folder to {archive}, and keep the original where it is.",
        public={"topic": topic, "year": year, "archive": archive},
        private={"files": sorted(held[year])},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "file_system")
    folders = apis.file_system.show_directory(
        directory_path="~/documents", entry_type="directories", access_token=token
    )
    (folder,) = (each for each in folders if f"/{public['topic']}_{public['year']}" in each)
    apis.file_system.compress_directory(
        directory_path=folder, compressed_file_path=public["archive"], access_token=token
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the archive holds that year's papers, and no others"):
        expect.added(
            "files",
            path=facts.archive,
            holds=lambda paths: sorted(path.split("/")[-1] for path in paths) == facts.files,
        )
