from everyday_steps import log_in


def _delete(apis, source, reference, same):
    token = log_in(apis, "file_system")
    paths = apis.file_system.show_directory(entry_type="files", access_token=token)
    files = [apis.file_system.show_file(file_path=path, access_token=token) for path in paths]
    kept = [file for file in files if reference[1:] in file["path"]]
    for file in reversed(files):
        if source[1:] in file["path"] and any(same(file, other) for other in kept):
            apis.file_system.delete_file(file_path=file["path"], access_token=token)
    apis.supervisor.complete_task()


def _same_content(one, other):
    return one["content"] == other["content"]


def _same_name(one, other):
    return one["path"].split("/")[-1] == other["path"].split("/")[-1]


def right_from_one_listing(apis, public):
    _delete(apis, "~/downloads", public["folder"], _same_content)


def wrong_goes_by_name(apis, public):
    _delete(apis, "~/downloads", public["folder"], _same_name)


def wrong_goes_by_name_or_content(apis, public):
    _delete(apis, "~/downloads", public["folder"], lambda *f: _same_name(*f) or _same_content(*f))


def wrong_deletes_the_filed_copies(apis, public):
    _delete(apis, public["folder"], "~/downloads", _same_content)
