"""Spotify: fill a new playlist from the liked songs, and text its link to a friend."""

import re
from typing import Any

from everyday_checks import added, disturbed, email_of, given_answer, new_texts, words
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import content

DIFFICULTY = 3


def set_up(stage: Stage) -> Assignment:
    albums = content("catalogue")["albums"]
    genre = stage.rng.choice(albums)["genre"]
    fitting = [title for album in albums if album["genre"] == genre for title in album["songs"]]
    others = [title for album in albums if album["genre"] != genre for title in album["songs"]]
    # More than the 20 that the longest page holds.
    likes = stage.rng.sample(fitting, stage.rng.randint(12, 13)) + stage.rng.sample(others, 9)
    liked = [song["title"] for song in stage.do("spotify.show_liked_songs", page_limit=20)]
    for title in stage.over_weeks(likes, len(likes)):
        if title not in liked:
            stage.do("spotify.like_song", song_id=stage.engine.find("spotify.Song", title=title).id)
    friend = stage.someone("friend")
    place = stage.rng.choice(["Portland", "Vancouver", "Yosemite", "Spokane"])
    stage.days_ago(stage.rng.randint(3, 8))
    stage.text(stage.me, friend, f"Cabin near {place} is booked. Are you still OK to drive?")
    stage.pause()
    stage.text(friend, stage.me, "Yes! Just had the tires done.")
    title = f"Road to {place}"
    return Assignment(
        f'Make a public Spotify playlist called "{title}" with all the {genre} songs I have liked, '
        f"then text its link to my friend {friend.first_name}.",
        public={"title": title, "genre": genre, "friend": friend.first_name},
        private={"songs": sorted({*likes, *liked} & set(fitting)), "number": friend.phone_number},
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


def evaluate(
    test: Any,
    public_data: Any,
    private_data: Any,
    main_user: Any,
    models: Any,
    ground_truth_answer: Any,
) -> None:
    with test("assert answers match."):
        test.answer(given_answer(models), ground_truth_answer)
    kinds = (
        "spotify.Playlist",
        "spotify.PlaylistSong",
        "phone.GlobalTextMessage",
        "phone.UserTextMessage",
    )
    with test("assert model changes match spotify.Playlist, spotify.PlaylistSong and the text."):
        # Merely looking at the player creates it.
        test.case(models.changed_model_names(ignore=["spotify.MusicPlayer"]), "==", set(kinds))
    with test("assert the user has one new playlist, public and with the right title."):
        (playlist,) = added(models, "spotify.Playlist")
        test.case(email_of(models, "spotify", playlist.user_id), "==", main_user.email)
        test.case(
            (words(playlist.title), playlist.is_public), "==", (words(public_data.title), True)
        )
    with test("assert the liked songs of the genre, and no others, were added to it alone."):
        (playlist,) = added(models, "spotify.Playlist")
        entries = [
            (entry.playlist_id, models.end.spotify.Song.by_id(entry.song_id).title)
            for entry in added(models, "spotify.PlaylistSong")
        ]
        test.case(sorted(entries), "==", [(playlist.id, title) for title in private_data.songs])
    with test("assert the one new text goes to the friend and holds the playlist's link."):
        (playlist,) = added(models, "spotify.Playlist")
        ((number, message),) = new_texts(models, main_user)
        test.case(number, "==", private_data.number)
        link = re.escape(models.end.spotify.Playlist.by_id(playlist.id).shareable_link)
        test.case(bool(re.search(link + r"(?!\d)", message)), "==", True)
    with test("assert no earlier playlist or text was edited or removed, and nothing was queued."):
        test.case(disturbed(models, *kinds, "spotify.MusicPlayer"), "==", [])
        test.case(
            [p.id for p in added(models, "spotify.MusicPlayer") if p.queue_song_ids], "==", []
        )
