"""Spotify: fill a new playlist from the liked songs, and text its link to a friend."""

from typing import Any

from everyday_expect import Expect, mentions, says
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import content

DIFFICULTY = 3


def set_up(stage: Stage) -> Assignment:
    albums = content("catalogue")["albums"]
    genre = stage.pick(albums[::2])["genre"]
    fitting = [title for album in albums if album["genre"] == genre for title in album["songs"]]
    others = [title for album in albums if album["genre"] != genre for title in album["songs"]]
    for song in stage.do("spotify.show_liked_songs", page_limit=20):
        stage.do("spotify.unlike_song", song_id=song["song_id"])
    songs = stage.rng.sample(fitting, stage.rng.randint(5, 6))
    # One of them is older than 20 other likes, so it lies beyond the longest page.
    stage.days_ago(55)
    stage.do("spotify.like_song", song_id=stage.song_id(songs[0]))
    likes = songs[1:] + stage.rng.sample(others, 18)
    for title in stage.over_weeks(likes, len(likes)):
        stage.do("spotify.like_song", song_id=stage.song_id(title))
    friend = stage.someone("friend")
    place = stage.pick(["Portland", "Vancouver", "Yosemite", "Spokane"])
    stage.days_ago(stage.rng.randint(3, 8))
    stage.text(stage.me, friend, f"Cabin near {place} is booked. Are you still OK to drive?")
    stage.text(friend, stage.me, "Yes! Just had the tires done.")
    title = f"Road to {place}"
    return Assignment(
        f'Make a public Spotify playlist called "{title}" with all the {genre} songs I have liked, '
        f"then text its link to my friend {friend.first_name}.",
        public={"title": title, "genre": genre, "friend": friend.first_name},
        private={"songs": songs},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "spotify")
    liked = every_page(apis.spotify.show_liked_songs, access_token=token)
    fitting = {
        song["song_id"] for song in every_page(apis.spotify.search_songs, genre=public["genre"])
    }
    playlist_id = apis.spotify.create_playlist(
        title=public["title"], is_public=True, access_token=token
    )["playlist_id"]
    for song in liked:
        if song["song_id"] in fitting:
            apis.spotify.add_song_to_playlist(
                playlist_id=playlist_id, song_id=song["song_id"], access_token=token
            )
    link = apis.spotify.show_playlist(playlist_id=playlist_id, access_token=token)["shareable_link"]
    phone = log_in(apis, "phone")
    friends = every_page(apis.phone.search_contacts, relationship="friend", access_token=phone)
    apis.phone.send_text_message(
        phone_number=only(friends, first_name=public["friend"])["phone_number"],
        message=f"Here is our playlist for the drive: {link}",
        access_token=phone,
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("a new public playlist has the liked songs of the genre, and no others"):
        playlist = expect.added(
            "playlists", title=says(facts.title), public=True, songs=list(facts.songs)
        )
    with expect("the friend got a text with its link"):
        link = mentions(f"spotify.com/playlists/{playlist.get('id')}")
        expect.added("sent_texts", receiver=facts.friend, message=link)
