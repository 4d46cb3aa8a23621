"""The base databases, which every task starts from: docs, accounts, catalogues and history."""

import hashlib
import sqlite3
from contextlib import closing
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from everyday_engine import CANARY, DATA, Docs, Engine, write_json
from everyday_history import write_history
from everyday_stage import Stage
from everyday_town import APPS, NOW, Person, Town, content


def write_base(engine: Engine, town: Town, docs: Docs, folder: Path) -> None:
    with engine.base(f"{town.seed}/base", folder):
        engine.set_time(NOW - timedelta(days=400))
        _write_docs(engine, docs)
        rng = Random(f"{town.seed}/base")
        for person in town.people:
            _open_accounts(engine, person, rng)
        for app in APPS:
            engine.add_notifier(app)
        _stock_amazon(engine, town, rng)
        _stock_spotify(engine, town, rng)
        for turn, circle in enumerate(town.circles):
            rng = Random(f"{town.seed}/history/{circle.me.email}")
            write_history(Stage(engine, circle, rng, (f"{town.seed}/history", turn)), town.office)
    (folder / "rows.sha256").write_text(_digest(folder))


def _digest(folder: Path) -> str:
    """Of the rows, since the files' bytes differ between versions of SQLite."""
    whole = hashlib.sha256()
    for app in APPS:
        with closing(sqlite3.connect(folder / f"{app}.db")) as database:
            tables = "SELECT name FROM sqlite_master WHERE sql LIKE '%record_hash%' ORDER BY name"
            for (table,) in database.execute(tables).fetchall():
                whole.update(repr(database.execute(f"SELECT * FROM {table}").fetchall()).encode())
    return whole.hexdigest()


def _write_docs(engine: Engine, docs: Docs) -> None:
    # The engine builds its API objects from the files, but an agent reads the rows.
    for app, apis in sorted(docs.items()):
        entries = {doc["api_name"]: doc | {"canary_string": CANARY} for doc in apis}
        write_json(DATA / "api_docs" / "standard" / f"{app}.json", entries)
        for doc in apis:
            fields = {key: value for key, value in doc.items() if key != "app_name"}
            engine.add("api_docs.ApiDoc", app_name_=app, **fields)


def _open_accounts(engine: Engine, person: Person, rng: Random) -> None:
    owner = engine.add(
        "admin.MainUser", **person.identity, birthday=person.birthday, sex=person.sex
    )
    for card in person.cards:
        balance = rng.randint(4000, 8000)
        engine.add("admin.PaymentCard", main_user_id=owner.id, balance=balance, **asdict(card))
    for app in APPS:
        fields: dict[str, object] = {**person.identity, "password": person.password(app)}
        del fields["email" if app == "phone" else "phone_number"]
        if app not in ("phone", "gmail"):
            fields["verified"] = True
        if app == "venmo":
            fields["venmo_balance"] = rng.randint(2500, 3500)
        user = engine.add(f"{app}.User", **fields)
        if app == "todoist":
            # Signing up would make the inbox, and the app assumes that everyone has one.
            inbox = engine.add("todoist.Project", name="Inbox", user_id=user.id, is_inbox=True)
            engine.add("todoist.ProjectCollaboratorLink", project_id=inbox.id, user_id=user.id)


def _stock_amazon(engine: Engine, town: Town, rng: Random) -> None:
    catalogue = content("catalogue")
    for name in ("UPS", "USPS", "FedEx"):
        engine.add("amazon.Deliverer", name=name)
    sellers = [
        engine.add("amazon.Seller", name=name, rating=rng.randint(39, 49) / 10)
        for name in catalogue["sellers"]
    ]
    for kind in catalogue["products"]:
        length, width, height = kind["inches"]
        for model in kind["models"]:
            engine.set_time(NOW - timedelta(days=rng.randint(40, 200), minutes=rng.randrange(240)))
            product = engine.add(
                "amazon.Product",
                product_type=kind["type"],
                name=model["name"],
                description=model["description"],
                price=model["price"],
                seller_id=rng.choice(sellers).id,
                delivery_days=rng.randint(2, 6),
                inventory_quantity=rng.randint(20, 80),
                weight=kind["kilos"],
                length=length,
                width=width,
                height=height,
            )
            reviewer = rng.choice(town.strangers)
            engine.call(
                reviewer, "amazon.write_product_review", product_id=product.id, **model["review"]
            )


def _stock_spotify(engine: Engine, town: Town, rng: Random) -> None:
    for album in content("catalogue")["albums"]:
        engine.set_time(NOW - timedelta(days=rng.randint(40, 200), minutes=rng.randrange(240)))
        artist = engine.add("spotify.Artist", name=album["artist"], genre=album["genre"])
        shared = {
            "artist_ids": [artist.id],
            "genre": album["genre"],
            "release_date": datetime(rng.randint(2016, 2021), rng.randint(1, 12), 15),
        }
        album_id = engine.add("spotify.Album", title=album["title"], **shared).id
        songs = [
            engine.add(
                "spotify.Song",
                title=title,
                album_id=album_id,
                duration=rng.randint(160, 290),
                play_count=rng.randint(100, 990),
                **shared,
            )
            for title in album["songs"]
        ]
        for song, review in zip(songs, album["reviews"], strict=False):
            reviewer = rng.choice(town.strangers)
            engine.call(reviewer, "spotify.review_song", song_id=song.id, **review)
