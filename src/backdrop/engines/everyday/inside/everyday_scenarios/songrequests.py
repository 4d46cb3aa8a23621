"""Phone, Gmail and Spotify: add the songs that friends asked for to a party's playlist."""

import re
from typing import Any

from everyday_expect import Expect
from everyday_stage import Assignment, Stage
from everyday_steps import every_page, log_in, only
from everyday_town import Person, content

DIFFICULTY = 3

ASKS = ("My request is", "I will only dance to", "Put me down for", "It has to be")


def set_up(stage: Stage) -> Assignment:
    party = stage.pick(["rooftop party", "garden party", "costume party", "summer party"])
    albums = content("catalogue")["albums"]
    by = {song: f'"{song}" by {album["artist"]}' for album in albums for song in album["songs"]}
    withdrawn, final, disliked, unrelated, *songs = stage.rng.sample(list(by), 13)
    new, present = songs[:3], songs[3:]
    title, friends = f"{party.capitalize()} mix", stage.several("friend", 7)
    for days, name, held in ((300, f"{title} 2022", new[:2]), (10, title, present)):
        stage.days_ago(days)
        made = stage.do("spotify.create_playlist", title=name)["playlist_id"]
        for song in held:
            stage.do("spotify.add_song_to_playlist", playlist_id=made, song_id=stage.song_id(song))
    stage.days_ago(stage.rng.randint(25, 40))
    stage.text(friends[1], stage.me, f"I fell asleep to {by[unrelated]} on the train. So relaxing.")
    stage.days_ago(9)
    call = f"I'm making the playlist for my {party} on May 27. Text or email me one song each!"
    stage.email(stage.me, friends, f"Songs for the {party}", call)

    def answer(friend: Person, by_text: bool, message: str) -> None:
        if by_text:
            stage.text(friend, stage.me, f"About the {party}: {message}")
        else:
            subject = stage.rng.choice(["Song for the {}", "Your {}", "Music for your {}"])
            stage.email(friend, [stage.me], subject.format(party), message)

    # Alternating gives each channel a new song and one that is in the playlist already.
    start = stage.rng.randrange(2)
    for turn, song in enumerate([withdrawn, *new, *present[:2]]):
        stage.days_ago(stage.rng.randint(5, 8))
        answer(friends[turn], turn % 2 == start, f"{stage.rng.choice(ASKS)} {by[song]}.")
    answer(friends[6], True, f"I'm happy with anything except {by[disliked]}.")
    stage.days_ago(stage.rng.randint(2, 4))
    answer(friends[0], start != 0, f"Forget the song I sent you. {ASKS[0]} {by[final]} instead.")
    return Assignment(
        f"Last week I asked my friends to each pick a song for my {party}, and they have answered "
        f'by text and by email. Add their picks to my Spotify playlist "{title}" unless they are '
        "in it already. If anyone changed their mind, add only their final pick.",
        public={"party": party, "title": title},
        private={"songs": [*songs, final]},
    )


def solve(apis: Any, public: dict[str, Any]) -> None:
    phone, gmail, token = (log_in(apis, app) for app in ("phone", "gmail", "spotify"))
    answers = [
        (text["sent_at"], text["sender"]["name"], text["message"])
        for text in every_page(apis.phone.search_text_messages, access_token=phone)
        if public["party"] in text["message"]
    ]
    for thread in every_page(apis.gmail.show_inbox_threads, access_token=gmail):
        if public["party"] in thread["subject"]:
            where = {"email_thread_id": thread["email_thread_id"], "access_token": gmail}
            for email in apis.gmail.show_thread(**where)["emails"]:
                answers.append((email["created_at"], email["sender"]["name"], email["body"]))
    picks = {}
    for _, sender, message in sorted(answers):
        if found := re.search(f'(?:{"|".join(ASKS)}) "(.+?)" by', message):
            picks[sender] = found[1]
    playlists = every_page(apis.spotify.show_playlist_library, access_token=token)
    playlist = only(playlists, title=public["title"])
    for title in picks.values():
        song_id = only(apis.spotify.search_songs(query=title, page_limit=20), title=title)[
            "song_id"
        ]
        if song_id not in playlist["song_ids"]:
            apis.spotify.add_song_to_playlist(
                playlist_id=playlist["playlist_id"], song_id=song_id, access_token=token
            )
    apis.supervisor.complete_task()


def evaluate(expect: Expect, facts: Any) -> None:
    with expect("the playlist has gained each friend's final pick, and no other song"):
        expect.edited("playlists", {"title": facts.title}, songs=list(facts.songs))
