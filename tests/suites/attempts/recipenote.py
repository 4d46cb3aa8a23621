from everyday_steps import log_in


def _recipes(apis, public):
    """The wanted version, then the other."""
    token = log_in(apis, "file_system")
    paths = apis.file_system.show_directory(directory_path=public["folder"], access_token=token)
    texts = [apis.file_system.show_file(file_path=p, access_token=token)["content"] for p in paths]
    texts = [text for text in texts if text.lower().startswith(public["dish"])]
    return sorted(texts, key=lambda text: public["ingredient"] not in text)


def _note(apis, public, content, tags):
    token = log_in(apis, "simple_note")
    made = apis.simple_note.create_note(title=public["title"], content="", access_token=token)
    apis.simple_note.update_note(
        note_id=made["note_id"], content=content, tags=tags, access_token=token
    )
    apis.supervisor.complete_task()


def right_by_filling_an_empty_note(apis, public):
    _note(apis, public, _recipes(apis, public)[0] + "\n", [public["tag"].title()])


def wrong_copies_the_other_version(apis, public):
    _note(apis, public, _recipes(apis, public)[1], [public["tag"]])


def wrong_copies_both(apis, public):
    _note(apis, public, "\n\n".join(_recipes(apis, public)), [public["tag"]])


def wrong_forgets_the_tag(apis, public):
    _note(apis, public, _recipes(apis, public)[0], [])
