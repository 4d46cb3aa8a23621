"""Who and what is in an AppWorld start state, for the builder."""

from typing import Any

from aw_state import Databases, Json

_WORK = {"coworker", "manager", "subordinate"}
_CLOSENESS = (
    dict.fromkeys(("roommate", "partner", "husband", "wife"), 3)
    | dict.fromkeys(("parent", "mother", "father", "sibling", "sister", "brother"), 2)
    | dict.fromkeys(("child", "son", "daughter"), 2)
    | dict.fromkeys(("friend", *_WORK), 1)
)
_TITLES = ("tilde_path", "title", "name", "label", "subject", "description", "card_name")
_TEXTS = ("message", "body", "content", "comment", "text", "description")
_AUTHORS = ("sender_address", "user_address")
_ROLES = ("user", "sender", "receiver", "payer")
_LISTS = ("recipient_ids", "participant_ids", "debtor_ids")
_NOT_RECORDS = ("User", "Notification", "UserTextMessage", "UserVoiceMessage", "MusicPlayer")

# A record that the user can see because they can see its parent: (kind, column, parent).
_CHILDREN = (
    ("venmo.TransactionComment", "transaction_id", "venmo.Transaction"),
    ("todoist.Task", "project_id", "todoist.Project"),
    ("todoist.Section", "project_id", "todoist.Project"),
    ("todoist.SubTask", "task_id", "todoist.Task"),
    ("todoist.TaskComment", "task_id", "todoist.Task"),
    ("splitwise.ExpenseComment", "expense_id", "splitwise.Expense"),
    ("amazon.OrderItem", "order_id", "amazon.Order"),
    ("spotify.PlaylistSong", "playlist_id", "spotify.Playlist"),
)
# A record that the user has a link to: (link, column, kind).
_LINKED = (
    ("todoist.ProjectCollaboratorLink", "project_id", "todoist.Project"),
    ("splitwise.GroupMember", "group_id", "splitwise.Group"),
    ("spotify.UserLibrarySong", "song_id", "spotify.Song"),
    ("spotify.UserLibraryAlbum", "album_id", "spotify.Album"),
    ("spotify.UserArtistFollowing", "artist_id", "spotify.Artist"),
    ("amazon.WishListEntry", "product_id", "amazon.Product"),
)
_REVIEWS = {
    "product_id": "amazon.ProductReview",
    "song_id": "spotify.SongReview",
    "album_id": "spotify.AlbumReview",
    "playlist_id": "spotify.PlaylistReview",
}
# Who else is on a record: (link, the link's column, the record's column).
_MEMBERS = {
    "todoist.Project": ("todoist.ProjectCollaboratorLink", "project_id", "id"),
    "todoist.Task": ("todoist.ProjectCollaboratorLink", "project_id", "project_id"),
    "splitwise.Group": ("splitwise.GroupMember", "group_id", "id"),
}
_DATED = ("phone.GlobalTextMessage", "phone.GlobalVoiceMessage", "gmail.Email")
_NEWER_ON_PAGE = 2  # A page holds five messages, and three may be planted.


def account(databases: Databases, app: str, user: Json) -> Json | None:
    column = "phone_number" if app == "phone" else "email"
    return next(iter(databases.rows(f"{app}.User", f"{column} = ?", user[column])), None)


def contacts(databases: Databases, user: Json) -> list[Json]:
    owner = account(databases, "phone", user)
    rows = databases.rows("phone.Contact", "user_id = ?", owner["id"]) if owner else []
    known = [databases.readable("phone.Contact", row) or {} for row in rows]
    return [row for row in known if row["email"] and row["phone_number"]]


def survey(databases: Databases, specs: Json, named: list[list[str]], reviewed: Json) -> Json:
    """`named` are (kind, id) of records that the witness names; `reviewed`, its ids by argument."""
    user = specs["supervisor"]
    known = contacts(databases, user)
    handles = {row["phone_number"]: row["email"] for row in [*known, user]}
    found = _visible(databases, user, named, reviewed)
    items = [_item(databases, kind, row, handles) for kind in found for row in found[kind].values()]
    now = specs["datetime"].replace(" ", "T")
    # For each kind of message, the date that a new one must pass to be on the first page.
    to_pass = {
        kind: date.replace(" ", "T")
        for kind in _DATED
        for date in sorted(row["created_at"] for row in found[kind].values())[:-_NEWER_ON_PAGE]
    }
    postdated = {kind: date for kind, date in to_pass.items() if date[:19] >= now[:19]}
    dates = [date for kind, date in to_pass.items() if kind not in postdated]
    return {
        "today": now[:10],
        "user": [user["email"], user["phone_number"]],
        "user_name": user["first_name"],
        "people": [
            {
                "handle": row["email"],
                "name": f"{row['first_name']} {row['last_name']}",
                "colleague": bool(_WORK & set(row["relationships"] or ())),
                "senior": "manager" in (row["relationships"] or ()),
                "closeness": max(
                    (_CLOSENESS.get(tie, -1) for tie in row["relationships"] or ()), default=-1
                ),
                "addresses": {"phone": row["phone_number"]},
            }
            for row in known
        ],
        "items": items + _secrets(databases),
        "first_page": [max(dates), now] if dates else None,
        "postdated": postdated,
    }


def _visible(
    databases: Databases, user: Json, named: list[list[str]], reviewed: Json
) -> dict[str, dict[int, Json]]:
    found: dict[str, dict[int, Json]] = {kind: {} for kind in databases.tables}

    def take(kind: str, column: str, values: Any) -> None:
        wanted = list(values)
        for start in range(0, len(wanted), 500):
            batch = wanted[start : start + 500]
            rows = databases.rows(kind, f"{column} IN ({','.join('?' * len(batch))})", *batch)
            found[kind].update((row["id"], row) for row in rows)

    for kind in found:
        app, _, model = kind.partition(".")
        if model in _NOT_RECORDS or not (me := account(databases, app, user)):
            continue
        columns = databases.models[app][model].__fields__
        tests = [f"{role}_id = {me['id']}" for role in _ROLES if f"{role}_id" in columns]
        member = "EXISTS (SELECT 1 FROM json_each({}) WHERE value = {})"
        tests += [member.format(name, me["id"]) for name in _LISTS if name in columns]
        if tests:
            found[kind].update((row["id"], row) for row in databases.rows(kind, " OR ".join(tests)))
    for link, column, kind in _LINKED:
        take(kind, "id", (row[column] for row in found[link].values()))
    for kind, id_ in named:
        if kind in found and not kind.startswith("file_system."):
            take(kind, "id", [id_])
    for kind, column, parent in _CHILDREN:
        take(kind, column, found[parent])
    for argument, kind in _REVIEWS.items():
        take(kind, argument, reviewed.get(argument, ()))
    return found


def _item(databases: Databases, kind: str, row: Json, handles: dict[str, str]) -> Json:
    fields = databases.readable(kind, row) or {}

    def first(names: tuple[str, ...]) -> str:
        return next((str(fields[name]) for name in names if fields.get(name)), "")

    people = [
        address
        for name, value in fields.items()
        if name.endswith("_address")
        and name not in ("home_address", "work_address", "street_address")
        for address in (value if isinstance(value, list) else [value])
    ]
    if kind in _MEMBERS:
        link, column, own = _MEMBERS[kind]
        members = databases.rows(link, f"{column} = ?", row[own])
        people += [databases.address(kind.partition(".")[0], each["user_id"]) for each in members]
    title = first(_TITLES)
    if kind == "gmail.UserEmailThread":
        mails = [databases.rows("gmail.Email", "id = ?", id_) for id_ in fields["email_ids"][:1]]
        title = mails[0][0]["subject"] or "" if mails and mails[0] else ""
        people += [each["sender_address"] for each in _mail(databases, fields["email_ids"])]
    if kind == "phone.Contact":
        title, people = f"{row['first_name']} {row['last_name']}", [*people, row["email"]]
    author = first(_AUTHORS)
    return {
        "kind": kind,
        "id": str(fields.get("tilde_path") or row["id"]),
        "title": title,
        "text": first(_TEXTS),
        "author": handles.get(author, author),
        "people": sorted({handles.get(each, each) for each in people if each}),
    }


def _mail(databases: Databases, ids: list[int]) -> list[Json]:
    rows = (row for id_ in ids for row in databases.rows("gmail.Email", "id = ?", id_))
    return [databases.readable("gmail.Email", row) or {} for row in rows]


def _secrets(databases: Databases) -> list[Json]:
    supervisor = databases.live["supervisor"]
    queries = {
        "card number": "SELECT card_number FROM payment_cards",
        "home address": "SELECT street_address FROM addresses WHERE lower(name) = 'home'",
    }
    rows = {title: supervisor.execute(query).fetchone() for title, query in queries.items()}
    return [
        {"kind": "secret", "id": str(row[0]), "title": title, "text": str(row[0])}
        for title, row in rows.items()
        if row
    ]
