from everyday_steps import contact, every_page, log_in


def _emails(apis, public):
    """The lineup, and the change to it."""
    token, sender = log_in(apis, "gmail"), contact(apis, public["friend"])["email"]
    threads = every_page(apis.gmail.show_inbox_threads, from_email=sender, access_token=token)
    return [
        apis.gmail.show_email(email_id=thread["email_ids"][0], access_token=token)["body"]
        for thread in sorted(threads, key=lambda thread: thread["created_at"])
        if public["festival"] in thread["subject"]
    ]


def _playing(apis, public):
    lineup, change = _emails(apis, public)
    return lambda name: (name in lineup) != (name in change)


def _follow(apis, public, playing, newest=None, footer=""):
    token = log_in(apis, "spotify")
    songs = every_page(apis.spotify.show_liked_songs, access_token=token)[:newest]
    liked = {song["artists"][0]["name"] for song in songs}
    following = every_page(apis.spotify.show_following_artists, access_token=token)
    known, lines = [artist["name"] for artist in following], ["Newly followed:"]
    for artist in every_page(apis.spotify.search_artists):
        if artist["name"] in liked and artist["name"] not in known and playing(artist["name"]):
            apis.spotify.follow_artist(artist_id=artist["artist_id"], access_token=token)
            lines.append(f"* {artist['name']} ({artist['genre']})")
    apis.simple_note.create_note(
        title=public["title"],
        content="\n".join([*lines, footer.format(*known)]),
        tags=["music"],
        access_token=log_in(apis, "simple_note"),
    )
    apis.supervisor.complete_task()


def right_artist_by_artist(apis, public):
    _follow(apis, public, _playing(apis, public))


def wrong_misses_the_change(apis, public):
    lineup, _ = _emails(apis, public)
    _follow(apis, public, lambda name: name in lineup)


def wrong_reads_one_page_of_likes(apis, public):
    _follow(apis, public, _playing(apis, public), newest=20)


def wrong_lists_one_followed_before(apis, public):
    _follow(apis, public, _playing(apis, public), footer="* {}")


def wrong_ignores_messages(apis, public):
    _follow(apis, public, lambda name: True)
