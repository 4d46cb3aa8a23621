"""Spotify and phone: save the album with the most liked songs, and name it in a voice message."""

from collections import Counter
from typing import Any

from everyday_expect import Expect, mentions
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import content

DIFFICULTY = 2

RELATIVES = (
    ("mother", "parent", "female"),
    ("father", "parent", "male"),
    ("sister", "sibling", "female"),
    ("brother", "sibling", "male"),
)
# Liked songs by album, the favorite first. There are more than the longest page holds.
LIKES = (6, 5, 4, 2, 2, 1, 1, 1, 0, 0)


def set_up(stage: Stage) -> Assignment:
    albums = content("catalogue")["albums"]
    favorite = stage.pick(albums)
    others = stage.rng.sample([each for each in albums if each != favorite], len(albums) - 1)
    wanted = [
        title
        for album, count in zip([favorite, *others], LIKES, strict=False)
        for title in stage.rng.sample(album["songs"], count)
    ]
    for song in stage.do("spotify.show_liked_songs", page_limit=20):
        stage.do("spotify.unlike_song", song_id=song["song_id"])
    for title in stage.over_weeks(wanted, len(wanted)):
        stage.do("spotify.like_song", song_id=stage.song_id(title))
    for album in stage.over_weeks(others[1:5], 2):
        saved = stage.engine.find("spotify.Album", title=album["title"])
        stage.do("spotify.add_album_to_library", album_id=saved.id)
    kin, relationship, sex = stage.pick(RELATIVES)
    (relative,) = (each for each in stage.contacts[relationship] if each.sex == sex)
    stage.days_ago(stage.rng.randint(3, 7))
    stage.text(relative, stage.me, "The new speakers are set up, and they sound wonderful.")
    stage.text(stage.me, relative, "Lovely! I'll think of an album for you to try on them.")
    return Assignment(
        "Find the album that has the most of my liked songs on Spotify and add it to my album "
        f"library. Then leave my {kin} a voice message recommending it by its title.",
        public={"kin": kin},
        private={"album": favorite["title"], "relative": relative.first_name},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token, phone = log_in(apis, "spotify"), log_in(apis, "phone")
    liked = every_page(apis.spotify.show_liked_songs, access_token=token)
    album_id, _ = Counter(song["album_id"] for song in liked).most_common(1)[0]
    title = apis.spotify.show_album(album_id=album_id)["title"]
    relative = only(apis.phone.search_contacts(relationship=public["kin"], access_token=phone))
    apis.spotify.add_album_to_library(album_id=album_id, access_token=token)
    apis.phone.send_voice_message(
        phone_number=relative["phone_number"],
        message=f"You should listen to the album {title}. I love it.",
        access_token=phone,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the album with the most liked songs is in the library"):
        expect.added("library_albums", album=facts.album)
    with expect("the relative got a voice message that names it"):
        expect.added("sent_voice_messages", receiver=facts.relative, message=mentions(facts.album))
