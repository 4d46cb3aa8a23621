"""File system: gather one trip's receipts in a new folder, and add them up."""

import re
from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage, days_ahead
from everyday_steps import log_in

DIFFICULTY = 2
CITIES = ["Denver", "Austin", "Chicago", "Boston", "Atlanta"]
VENDORS = [
    ("Union Cab", "Taxi from the airport", 28, 60),
    ("Juniper Inn", "One night, queen room", 120, 210),
    ("Corner Grind", "Coffee and a bagel", 7, 13),
    ("Saffron Table", "Dinner for one", 24, 48),
    ("QuickPrint", "Handouts, 40 copies", 12, 30),
    ("Green Bowl", "Lunch", 11, 19),
]


def set_up(stage: Stage) -> Assignment:
    city = stage.pick(CITIES)
    other = stage.rng.choice([each for each in CITIES if each != city])
    numbers = stage.rng.sample(range(1000, 10000), 8)
    files, cents = [], 0
    for place, days, count in ((other, 24, 3), (city, 9, stage.rng.randint(3, 5))):
        stage.days_ago(days)
        day = f"{days_ahead(-days):%Y-%m-%d}"
        for vendor, item, low, high in stage.rng.sample(VENDORS, count):
            name, price = f"receipt_{numbers.pop()}.txt", stage.rng.randint(low * 100, high * 100)
            text = f"{vendor}, {place}\n{day}\n{item}\nTotal: ${price / 100:.2f}\n"
            stage.do("file_system.create_file", file_path=f"~/downloads/{name}", content=text)
            stage.pause()
            if place == city:
                files.append(name)
                cents += price
    folder = f"~/documents/expenses/{city.lower()}"
    return Assignment(
        f"{stage.someone('manager').first_name} is waiting for my {city} expenses. Move the "
        f"receipts from that trip out of ~/downloads into a new folder, {folder}, keeping their "
        "names. How many dollars do they add up to? Answer with just the number.",
        public={"city": city, "folder": folder},
        private={"files": files},
        answer=cents / 100,
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "file_system")
    paths = apis.file_system.show_directory(
        directory_path="~/downloads", substring="receipt", entry_type="files", access_token=token
    )
    apis.file_system.create_directory(
        directory_path=public["folder"], recursive=True, access_token=token
    )
    total = 0.0
    for path in paths:
        text = apis.file_system.show_file(file_path=path, access_token=token)["content"]
        if public["city"] in text:
            total += float(re.findall(r"Total: \$([\d.]+)", text)[0])
            apis.file_system.move_file(
                source_file_path=path,
                destination_file_path=public["folder"] + "/" + path.split("/")[-1],
                access_token=token,
            )
    apis.supervisor.complete_task(answer=round(total, 2))


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each of the trip's receipts has moved to the new folder"):
        for name in facts.files:
            expect.edited("files", {"path": f"~/downloads/{name}"}, path=f"{facts.folder}/{name}")
