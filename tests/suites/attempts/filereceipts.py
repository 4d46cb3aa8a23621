from everyday_steps import log_in


def _file(apis, public, delete=True, both_trips=False, slip=0):
    token, total = log_in(apis, "file_system"), slip
    for path in apis.file_system.show_directory(directory_path="~/downloads", access_token=token):
        text = apis.file_system.show_file(file_path=path, access_token=token)["content"]
        ours = public["city"] in text
        if ours or (both_trips and "Total: $" in text):
            total += float(text.split("$")[1]) if ours else 0
            target = f"{public['folder']}/{path.split('/')[-1]}"
            apis.file_system.create_file(file_path=target, content=text, access_token=token)
            if delete:
                apis.file_system.delete_file(file_path=path, access_token=token)
    apis.supervisor.complete_task(answer=f"{total:.2f}")


def right_recreates_and_deletes(apis, public):
    _file(apis, public)


def wrong_only_copies(apis, public):
    _file(apis, public, delete=False)


def wrong_moves_both_trips(apis, public):
    _file(apis, public, both_trips=True)


def wrong_total(apis, public):
    _file(apis, public, slip=1)
