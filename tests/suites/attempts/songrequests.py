from everyday_steps import contacts, every_page, log_in, only


def _picks(apis, emails=True):
    """The titles that each friend has asked for since the call, oldest first."""
    phone, gmail = log_in(apis, "phone"), log_in(apis, "gmail")
    for friend in contacts(apis, "friend"):
        texts = every_page(
            apis.phone.show_text_message_window,
            phone_number=friend["phone_number"],
            access_token=phone,
        )
        said = [(text["sent_at"], text["message"]) for text in texts]
        threads = every_page(
            apis.gmail.show_inbox_threads, from_email=friend["email"], access_token=gmail
        )
        for thread in threads if emails else []:
            email = apis.gmail.show_email(email_id=thread["email_ids"][0], access_token=gmail)
            said.append((email["created_at"], email["body"]))
        yield [
            text.split('"')[1]
            for when, text in sorted(said)
            if when > "2023-05-09" and '" by ' in text and "except" not in text
        ]


def _add(apis, public, titles):
    token = log_in(apis, "spotify")
    playlists = every_page(apis.spotify.show_playlist_library, access_token=token)
    playlist = only(playlists, title=public["title"])
    for song in every_page(apis.spotify.search_songs):
        if song["title"] in titles and song["song_id"] not in playlist["song_ids"]:
            apis.spotify.add_song_to_playlist(
                playlist_id=playlist["playlist_id"], song_id=song["song_id"], access_token=token
            )
    apis.supervisor.complete_task()


def right_friend_by_friend(apis, public):
    _add(apis, public, [titles[-1] for titles in _picks(apis) if titles])


def wrong_adds_the_withdrawn_pick_too(apis, public):
    _add(apis, public, [title for titles in _picks(apis) for title in titles])


def wrong_reads_only_the_texts(apis, public):
    _add(apis, public, [titles[-1] for titles in _picks(apis, emails=False) if titles])


def wrong_ignores_messages(apis, public):
    liked = every_page(apis.spotify.show_liked_songs, access_token=log_in(apis, "spotify"))
    _add(apis, public, [song["title"] for song in liked])
