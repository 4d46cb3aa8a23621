from everyday_steps import every_page, log_in


def _sheet(apis, public, right_venue=True):
    token = log_in(apis, "file_system")
    for path in apis.file_system.show_directory(substring="set_list", access_token=token):
        text = apis.file_system.show_file(file_path=path, access_token=token)["content"]
        if public["artist"] in text and (public["venue"] in text) == right_venue:
            return text
    raise LookupError("No file is about that show.")


def _fill(apis, public, sheet, mark="~~"):
    token = log_in(apis, "spotify")
    made = apis.spotify.create_playlist(title=public["title"], access_token=token)
    for song in every_page(apis.spotify.search_songs):
        if song["title"] in sheet and mark + song["title"] not in sheet:
            apis.spotify.add_song_to_playlist(
                playlist_id=made["playlist_id"], song_id=song["song_id"], access_token=token
            )
    apis.supervisor.complete_task()


def right_by_going_through_the_catalogue(apis, public):
    _fill(apis, public, _sheet(apis, public))


def wrong_keeps_the_crossed_out_songs(apis, public):
    _fill(apis, public, _sheet(apis, public), mark="--")


def wrong_takes_the_other_show(apis, public):
    _fill(apis, public, _sheet(apis, public, right_venue=False))
