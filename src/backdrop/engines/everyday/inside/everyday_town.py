"""Who lives in the town and how they know each other. A pure function of the seed."""

import string
import tomllib
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

NOW = datetime(2023, 5, 18, 12)
APPS = (
    "amazon",
    "phone",
    "file_system",
    "spotify",
    "venmo",
    "gmail",
    "splitwise",
    "simple_note",
    "todoist",
)
SUPERVISORS = 3
# Each supervisor has a family and a household of their own. They work in one office, and each
# knows some of one crowd of friends.
CROWD, FRIENDS = 12, 7
OFFICE = {"coworker": 5, "manager": 1}
STRANGERS = 6


@dataclass(frozen=True)
class Address:
    street_address: str
    city: str
    state: str
    country: str
    zip_code: int

    def __str__(self) -> str:
        return f"{self.street_address}\n{self.city}\n{self.state}\n{self.country}\n{self.zip_code}"


@dataclass(frozen=True)
class Card:
    card_name: str
    owner_name: str
    card_number: int
    expiry_year: int
    expiry_month: int
    cvv_number: int


@dataclass(frozen=True)
class Person:
    first_name: str
    last_name: str
    sex: str
    birthday: str
    email: str
    phone_number: str
    home: Address
    cards: tuple[Card, ...]
    passwords: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}"

    @property
    def identity(self) -> dict[str, str]:
        """The fields by which the engine finds a supervisor."""
        fields = ("first_name", "last_name", "email", "phone_number")
        return {field: getattr(self, field) for field in fields}

    def password(self, app: str) -> str:
        return self.passwords[APPS.index(app)]


@dataclass(frozen=True)
class Circle:
    """A supervisor, their phone contacts by relationship, and people whom they do not know."""

    me: Person
    contacts: dict[str, tuple[Person, ...]]
    strangers: tuple[Person, ...]


@dataclass(frozen=True)
class Town:
    seed: int
    people: tuple[Person, ...]
    circles: tuple[Circle, ...]
    strangers: tuple[Person, ...]
    office: Address


@cache
def content(name: str) -> dict[str, Any]:
    """One of the files in everyday_data."""
    path = Path(__file__).with_name("everyday_data") / f"{name}.toml"
    return tomllib.loads(path.read_text("utf-8"))


class _Census:
    """Hands out people, no two with the same first name (the engine's rule) or phone number."""

    def __init__(self, rng: Random) -> None:
        names = content("people")
        self.rng = rng
        self.people: list[Person] = []
        self.first_names = [(name, sex) for sex in ("female", "male") for name in names[sex]]
        self.last_names = list(names["last"])
        # 555-0100 to 555-0199 are kept for fiction.
        self.numbers = [f"20655501{number:02}" for number in range(100)]
        for pool in (self.first_names, self.last_names, self.numbers):
            rng.shuffle(pool)

    def address(self) -> Address:
        street = f"{self.rng.randint(100, 4999)} {self.rng.choice(content('people')['streets'])}"
        zip_code = self.rng.randint(98101, 98126)
        return Address(street, "Seattle", "Washington", "United States", zip_code)

    def person(
        self, family: str = "", home: Address | None = None, age: int = 30, sex: str = ""
    ) -> Person:
        rng = self.rng
        first, sex = next(each for each in self.first_names if sex in ("", each[1]))
        self.first_names.remove((first, sex))
        last = family or self.last_names.pop()
        cards = tuple(
            Card(
                card_name=brand,
                owner_name=f"{first} {last}",
                card_number=prefix * 10**15 + rng.randrange(10**15),
                expiry_year=NOW.year + rng.randint(1, 4),
                expiry_month=rng.randint(1, 12),
                cvv_number=rng.randint(100, 999),
            )
            for brand, prefix in (("Visa", 4), ("MasterCard", 5), ("Discover", 6))
        )
        letters = string.ascii_letters + string.digits
        person = Person(
            first_name=first,
            last_name=last,
            sex=sex,
            birthday=str(date(NOW.year - age, 1, 1) + timedelta(days=rng.randint(-1400, 1400))),
            email=f"{first}.{last}@gmail.com".lower(),
            phone_number=self.numbers.pop(),
            home=home or self.address(),
            cards=cards,
            passwords=tuple("".join(rng.choices(letters, k=9)) for _ in APPS),
        )
        self.people.append(person)
        return person


def make_town(seed: int) -> Town:
    census = _Census(Random(f"{seed}/town"))
    supervisors = [census.person() for _ in range(SUPERVISORS)]
    families = [_family(census, me) for me in supervisors]
    crowd = [census.person() for _ in range(CROWD)]
    office = {role: tuple(census.person() for _ in range(n)) for role, n in OFFICE.items()}
    strangers = tuple(census.person() for _ in range(STRANGERS))
    circles = tuple(
        Circle(
            me, family | {"friend": tuple(census.rng.sample(crowd, FRIENDS))} | office, strangers
        )
        for me, family in zip(supervisors, families, strict=True)
    )
    return Town(seed, tuple(census.people), circles, strangers, census.address())


def _family(census: _Census, me: Person) -> dict[str, tuple[Person, ...]]:
    parental_home, sexes = census.address(), ("female", "male")
    return {
        "roommate": (census.person(home=me.home), census.person(home=me.home)),
        "sibling": tuple(census.person(me.last_name, sex=sex) for sex in sexes),
        "parent": tuple(census.person(me.last_name, parental_home, 61, sex) for sex in sexes),
        "landlord": (census.person(age=55),),
    }
