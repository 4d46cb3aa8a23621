"""Spotify: take the songs that run too long out of a playlist."""

from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import content

DIFFICULTY = 2


def set_up(stage: Stage) -> Assignment:
    title = stage.pick(["Interval training", "Karaoke night", "Spin warm-up", "Quiz breaks"])
    lengths = {
        song: stage.engine.find("spotify.Song", title=song).duration
        for album in content("catalogue")["albums"]
        for song in album["songs"]
    }
    limit = stage.rng.choice([210, 225, 240])
    ranked = sorted(lengths, key=lengths.__getitem__)
    over = [song for song in ranked if lengths[song] > limit]
    under = [song for song in ranked if lengths[song] < limit]
    # The nearest song on each side of the limit is in, so that a rounded limit will not do.
    long = [over[0], *stage.rng.sample(over[1:], stage.rng.randint(2, 4))]
    short = [under[-1], *stage.rng.sample(under[:-1], stage.rng.randint(6, 8))]
    for days, name, songs in (
        (200, f"{title} 2022", long[1:] + short[:3]),
        (stage.rng.randint(10, 20), title, long + short),
    ):
        stage.days_ago(days)
        made = stage.do("spotify.create_playlist", title=name, is_public=True)["playlist_id"]
        for song in stage.rng.sample(songs, len(songs)):
            stage.do("spotify.add_song_to_playlist", playlist_id=made, song_id=stage.song_id(song))
    friend = stage.someone("friend")
    stage.text(stage.me, friend, f'I made us a playlist, it\'s called "{title}".')
    stage.text(friend, stage.me, "Found it. Good picks!")
    length = f"{limit // 60} minutes" + (f" {limit % 60} seconds" if limit % 60 else "")
    return Assignment(
        f'Remove every song that is longer than {length} from my Spotify playlist "{title}".',
        public={"title": title, "seconds": limit},
        private={"songs": short},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    token = log_in(apis, "spotify")
    playlists = every_page(apis.spotify.show_playlist_library, access_token=token)
    playlist = only(playlists, title=public["title"])
    songs = [apis.spotify.show_song(song_id=song_id) for song_id in playlist["song_ids"]]
    for song in songs:
        if song["duration"] > public["seconds"]:
            apis.spotify.remove_song_from_playlist(
                playlist_id=playlist["playlist_id"], song_id=song["song_id"], access_token=token
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the playlist has lost its long songs and kept the others"):
        expect.edited("playlists", {"title": facts.title}, songs=list(facts.songs))
