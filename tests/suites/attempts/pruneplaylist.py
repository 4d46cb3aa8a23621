from everyday_steps import every_page, log_in


def _prune(apis, seconds, chosen):
    token = log_in(apis, "spotify")
    long = every_page(apis.spotify.search_songs, min_duration=seconds + 1)
    for playlist in every_page(apis.spotify.show_playlist_library, access_token=token):
        for song in long:
            if chosen(playlist["title"]) and song["song_id"] in playlist["song_ids"]:
                apis.spotify.remove_song_from_playlist(
                    playlist_id=playlist["playlist_id"], song_id=song["song_id"], access_token=token
                )
    apis.supervisor.complete_task()


def right_by_searching_for_long_songs(apis, public):
    _prune(apis, public["seconds"], lambda title: title == public["title"])


def wrong_prunes_last_years_playlist_too(apis, public):
    _prune(apis, public["seconds"], lambda title: title.startswith(public["title"]))


def wrong_limit_is_a_minute_short(apis, public):
    _prune(apis, public["seconds"] - 60, lambda title: title == public["title"])
