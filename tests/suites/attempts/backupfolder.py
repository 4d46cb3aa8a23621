from everyday_steps import log_in


def _folder(apis, public, year):
    token = log_in(apis, "file_system")
    name = f"{public['topic']}_{year}/"
    paths = apis.file_system.show_directory(substring=name, access_token=token)
    return {"directory_path": min(paths, key=len), "access_token": token}


def right_zips_in_place_and_moves(apis, public):
    folder = _folder(apis, public, public["year"])
    made = apis.file_system.compress_directory(**folder)
    apis.file_system.move_file(
        source_file_path=made["compressed_file_path"],
        destination_file_path=public["archive"],
        access_token=folder["access_token"],
    )
    apis.supervisor.complete_task()


def wrong_other_year(apis, public):
    folder = _folder(apis, public, 2021 if public["year"] == 2022 else 2022)
    apis.file_system.compress_directory(compressed_file_path=public["archive"], **folder)
    apis.supervisor.complete_task()


def wrong_zips_the_parent(apis, public):
    folder = _folder(apis, public, public["year"])
    folder["directory_path"] = folder["directory_path"].rsplit("/", 2)[0]
    apis.file_system.compress_directory(compressed_file_path=public["archive"], **folder)
    apis.supervisor.complete_task()


def wrong_deletes_the_original(apis, public):
    folder = _folder(apis, public, public["year"])
    apis.file_system.compress_directory(
        compressed_file_path=public["archive"], delete_directory=True, **folder
    )
    apis.supervisor.complete_task()
