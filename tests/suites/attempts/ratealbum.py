from everyday_steps import every_page, log_in, only


def _song(apis, public):
    return only(every_page(apis.spotify.search_songs), title=public["song"])


def _review(apis, public, album_id, **changes):
    review = {"rating": public["rating"], "title": public["title"]} | changes
    return apis.spotify.review_album(
        album_id=album_id, access_token=log_in(apis, "spotify"), **review
    )


def right_by_rating_first_and_titling_later(apis, public):
    made = _review(apis, public, _song(apis, public)["album_id"], title="")
    apis.spotify.update_album_review(
        review_id=made["album_review_id"],
        title=public["title"],
        access_token=log_in(apis, "spotify"),
    )
    apis.supervisor.complete_task()


def wrong_reviews_the_song(apis, public):
    apis.spotify.review_song(
        song_id=_song(apis, public)["song_id"],
        rating=public["rating"],
        title=public["title"],
        access_token=log_in(apis, "spotify"),
    )
    apis.supervisor.complete_task()


def wrong_album_of_a_similar_song(apis, public):
    right = _song(apis, public)["album_id"]
    found = apis.spotify.search_songs(query=public["song"], page_limit=20)
    _review(apis, public, next(each["album_id"] for each in found if each["album_id"] != right))
    apis.supervisor.complete_task()


def wrong_makes_up_a_text(apis, public):
    _review(apis, public, _song(apis, public)["album_id"], text="I play it every day.")
    apis.supervisor.complete_task()
