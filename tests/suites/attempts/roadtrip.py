from everyday_steps import contact, every_page, log_in


def _share(apis, public, newest=None, publish=True, message="{link}."):
    token = log_in(apis, "spotify")
    made = apis.spotify.create_playlist(title=public["title"], access_token=token)
    playlist = {"playlist_id": made["playlist_id"], "access_token": token}
    for song in every_page(apis.spotify.show_liked_songs, access_token=token)[:newest]:
        if apis.spotify.show_song(song_id=song["song_id"])["genre"] == public["genre"]:
            apis.spotify.add_song_to_playlist(song_id=song["song_id"], **playlist)
    if publish:
        apis.spotify.update_playlist(is_public=True, **playlist)
    apis.phone.send_text_message(
        phone_number=contact(apis, public["friend"])["phone_number"],
        message=message.format(link=f"https://spotify.com/playlists/{made['playlist_id']}"),
        access_token=log_in(apis, "phone"),
    )
    apis.supervisor.complete_task()


def right_by_publishing_it_when_full(apis, public):
    _share(apis, public)


def wrong_reads_one_page_of_likes(apis, public):
    _share(apis, public, newest=20)


def wrong_leaves_it_private(apis, public):
    _share(apis, public, publish=False)


def wrong_texts_no_link(apis, public):
    _share(apis, public, message=f"Look for {public['title']} on Spotify!")
