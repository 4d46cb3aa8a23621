"""Spotify: review the album that a song is on."""

from typing import Any

from everyday_expect import Expect, says
from everyday_stage import Assignment, Stage
from everyday_steps import log_in, only
from everyday_town import content

DIFFICULTY = 1

# The two titles of a pair are alike, and on different albums.
PAIRS = (
    ("Signal Flare", "Signal Bloom"),
    ("Concrete Tide", "Neon Tide"),
    ("Borrowed Fiddle", "Borrowed Jacket"),
    ("Express Stop", "Request Stop"),
    ("Rain on the Shed", "Rain on Plexiglass"),
)
VERDICTS = (
    (5, "Not one track to skip"),
    (4, "Grows with every listen"),
    (3, "Strong start, slow finish"),
    (2, "One great song and little else"),
)


def set_up(stage: Stage) -> Assignment:
    song = stage.rng.choice(stage.pick(PAIRS))
    (album,) = (each for each in content("catalogue")["albums"] if song in each["songs"])
    rating, title = stage.pick(VERDICTS)
    friend = stage.someone("friend")
    stage.days_ago(stage.rng.randint(4, 12))
    stage.text(friend, stage.me, f'The song you liked in my car was "{song}".')
    stage.text(stage.me, friend, "That's the one! I'll give the whole album a listen.")
    return Assignment(
        f'On Spotify, review the album that the song "{song}" is on. Give it {rating} stars and '
        f'the title "{title}", with no other text.',
        public={"song": song, "rating": rating, "title": title},
        private={"album": album["title"]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    song = only(apis.spotify.search_songs(query=public["song"]), title=public["song"])
    apis.spotify.review_album(
        album_id=song["album_id"],
        rating=public["rating"],
        title=public["title"],
        access_token=log_in(apis, "spotify"),
    )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the song's album has a review with the rating and the title, and no text"):
        expect.added(
            "album_reviews",
            album=facts.album,
            rating=facts.rating,
            title=says(facts.title),
            text=says(""),
        )
