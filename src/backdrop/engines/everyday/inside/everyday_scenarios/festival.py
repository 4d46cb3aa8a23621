"""Gmail, Spotify and Simple Note: follow the liked artists of a festival's lineup and list them."""

import re
from typing import Any

from everyday_expect import Expect, mentions, says
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in
from everyday_town import content

DIFFICULTY = 3


def set_up(stage: Stage) -> Assignment:
    festival = stage.pick(["Driftwood Days", "Fernfest", "Saltmarsh Sounds", "Moonrise Meadow"])
    albums = {album["artist"]: album for album in content("catalogue")["albums"]}
    artists = stage.rng.sample(list(albums), 10)
    # The last two are on the bill, but have no liked song.
    wanted, followed, (dropped, absent) = artists[:4], artists[4:6], artists[6:8]
    barely, late = wanted[:2]
    for song in stage.do("spotify.show_liked_songs", page_limit=20):
        stage.do("spotify.unlike_song", song_id=song["song_id"])
    # One artist's only like is older than 21 others, so it lies beyond the longest page.
    stage.days_ago(55)
    stage.do("spotify.like_song", song_id=stage.song_id(stage.rng.choice(albums[barely]["songs"])))
    often = [*wanted[1:], *followed, dropped, absent]
    likes = [title for name in often for title in stage.rng.sample(albums[name]["songs"], 3)]
    for title in stage.over_weeks(likes, len(likes)):
        stage.do("spotify.like_song", song_id=stage.song_id(title))
    for name in stage.over_weeks(followed, 2):
        artist = stage.engine.find("spotify.Artist", name=name)
        stage.do("spotify.follow_artist", artist_id=artist.id)
    friend, other = stage.several("friend", 2)
    billed = [f"- {name}" for name in stage.rng.sample(artists, 10) if name not in (late, absent)]
    lines = ["The lineup is out!", "", "Saturday", *billed[:4], "", "Sunday", *billed[4:]]
    stage.days_ago(stage.rng.randint(9, 14))
    stage.email(friend, [stage.me], f"{festival} lineup", "\n".join(lines))
    stage.days_ago(stage.rng.randint(6, 8))
    body = f"I'm going to the Harbor Lights festival in August. {absent} will be headlining!"
    stage.email(other, [stage.me], "Harbor Lights lineup", body)
    stage.days_ago(stage.rng.randint(2, 5))
    body = f"Just announced: {dropped} had to cancel.\nThe slot goes to {late}."
    stage.email(friend, [stage.me], f"Change to the {festival} lineup", body)
    title = f"{festival} must-sees"
    return Assignment(
        f"My friend {friend.first_name} has been emailing me about who is playing at the "
        f"{festival} festival. On Spotify, follow each artist playing there if I have liked at "
        "least one of their songs and don't follow them yet. Then list just those newly followed "
        f'artists in a new note in Simple Note titled "{title}".',
        public={"friend": friend.first_name, "festival": festival, "title": title},
        private={"wanted": wanted, "others": artists[4:]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    gmail, token = log_in(apis, "gmail"), log_in(apis, "spotify")
    told = ""
    for thread in every_page(apis.gmail.show_inbox_threads, access_token=gmail):
        if public["festival"] in thread["subject"]:
            where = {"email_thread_id": thread["email_thread_id"], "access_token": gmail}
            for email in apis.gmail.show_thread(**where)["emails"]:
                if email["sender"]["name"].split()[0] == public["friend"]:
                    told += email["body"] + "\n"
    playing = set(re.findall(r"^(?:- |The slot goes to )([^.\n]+)", told, re.M))
    playing -= set(re.findall(r"Just announced: (.+) had to cancel", told))
    following = every_page(apis.spotify.show_following_artists, access_token=token)
    playing -= {artist["name"] for artist in following}
    chosen = {
        artist["name"]: artist["id"]
        for song in every_page(apis.spotify.show_liked_songs, access_token=token)
        for artist in song["artists"]
        if artist["name"] in playing
    }
    for artist_id in chosen.values():
        apis.spotify.follow_artist(artist_id=artist_id, access_token=token)
    apis.simple_note.create_note(
        title=public["title"], content="\n".join(chosen), access_token=log_in(apis, "simple_note")
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("each artist of the final lineup who has a liked song is now followed"):
        for name in facts.wanted:
            expect.added("followed_artists", artist=name)
    with expect("a new note lists those artists and no others"):
        wanted = [name.removeprefix("The ") for name in facts.wanted]
        others = tuple(name.removeprefix("The ") for name in facts.others)
        expect.added("notes", title=says(facts.title), content=mentions(*wanted, but_not=others))
