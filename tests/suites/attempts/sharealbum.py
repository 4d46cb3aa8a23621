from everyday_steps import contacts, every_page, log_in


def _share(apis, public, rank=0, save="add_album_to_library", send="send_voice_message"):
    token = log_in(apis, "spotify")
    songs = every_page(apis.spotify.show_liked_songs, access_token=token)
    liked = {song["song_id"] for song in songs}
    albums = every_page(apis.spotify.search_albums)
    album = sorted(albums, key=lambda album: -len(liked & set(album["song_ids"])))[rank]
    getattr(apis.phone, send)(
        phone_number=contacts(apis, public["kin"])[0]["phone_number"],
        message=f"Hi! Try '{album['title']}' by {album['artists'][0]['name']}.",
        access_token=log_in(apis, "phone"),
    )
    getattr(apis.spotify, save)(album_id=album["album_id"], access_token=token)
    apis.supervisor.complete_task()


def right_by_going_through_the_albums(apis, public):
    _share(apis, public)


def wrong_takes_the_runner_up(apis, public):
    _share(apis, public, rank=1)


def wrong_only_likes_the_album(apis, public):
    _share(apis, public, save="like_album")


def wrong_sends_a_text(apis, public):
    _share(apis, public, send="send_text_message")
