"""Files and Spotify: make a playlist of a concert's set list, without the crossed-out songs."""

import re
from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import log_in, only
from everyday_town import content

DIFFICULTY = 2

FOLDER = "~/documents/concerts/"
VENUES = ("Lantern Hall", "Dockside Theater", "Juniper Ballroom", "Foundry Stage")


def _save(stage: Stage, artist: str, venue: str, songs: list[str], cut: list[str]) -> None:
    lines = [
        f"{number}. ~~{song}~~" if song in cut else f"{number}. {song}"
        for number, song in enumerate(stage.rng.sample(songs, len(songs)), 1)
    ]
    heading = f"{artist} at {venue}\nCopied from the sheet that was taped to the stage."
    stage.do(
        "file_system.create_file",
        file_path=f"{FOLDER}set_list_{stage.now:%Y-%m-%d}.txt",
        content="\n".join([heading, "", *lines[:-1], "", "Encore", lines[-1]]),
    )


def set_up(stage: Stage) -> Assignment:
    albums = content("catalogue")["albums"]
    album = stage.pick(albums)
    other = stage.rng.choice([each for each in albums if each != album])
    venue, elsewhere = stage.rng.sample(VENUES, 2)
    artist, songs = album["artist"], stage.rng.sample(album["songs"], 8)
    days = stage.rng.sample(range(3, 60), 3)
    stage.days_ago(days[0])
    _save(stage, other["artist"], venue, other["songs"][:6], other["songs"][:1])
    stage.days_ago(days[1])
    _save(stage, artist, elsewhere, songs[1:], songs[3:4])
    stage.days_ago(days[2])
    _save(stage, artist, venue, songs[:7], songs[:2])
    friend = stage.someone("friend")
    stage.text(friend, stage.me, f"Still thinking about {artist} at {venue}. What a show.")
    stage.text(stage.me, friend, "Me too. I just typed up the set list.")
    title = f"Live at {venue}"
    return Assignment(
        f"I saw {artist} at {venue} and saved the set list in {FOLDER} in my file system. Make a "
        f'private Spotify playlist called "{title}" with its songs, leaving out the ones that are '
        "crossed out.",
        public={"artist": artist, "venue": venue, "folder": FOLDER, "title": title},
        private={"songs": songs[2:7]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    files = log_in(apis, "file_system")
    paths = apis.file_system.show_directory(directory_path=public["folder"], access_token=files)
    texts = [apis.file_system.show_file(file_path=p, access_token=files)["content"] for p in paths]
    (sheet,) = (text for text in texts if f"{public['artist']} at {public['venue']}" in text)
    songs = [
        only(apis.spotify.search_songs(query=title, page_limit=20), title=title)
        for title in re.findall(r"^\d+\. ([^~\n]+)$", sheet, re.M)
    ]
    token = log_in(apis, "spotify")
    made = apis.spotify.create_playlist(title=public["title"], is_public=False, access_token=token)
    for song in songs:
        apis.spotify.add_song_to_playlist(
            playlist_id=made["playlist_id"], song_id=song["song_id"], access_token=token
        )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("a new private playlist has that show's songs, but for the crossed-out ones"):
        expect.added("playlists", title=says(facts.title), public=False, songs=list(facts.songs))
