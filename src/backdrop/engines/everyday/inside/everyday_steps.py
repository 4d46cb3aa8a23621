"""Steps that solutions share. They are copied into each task and run there as agent code."""

from typing import Any


def log_in(apis: Any, app: str) -> str:
    profile = apis.supervisor.show_profile()
    accounts = apis.supervisor.show_account_passwords()
    password = only(accounts, account_name=app)["password"]
    username = profile["phone_number" if app == "phone" else "email"]
    return str(getattr(apis, app).login(username=username, password=password)["access_token"])


def every_page(api: Any, **arguments: Any) -> list[Any]:
    records: list[Any] = []
    while len(records) % 20 == 0:
        if not (page := api(page_index=len(records) // 20, page_limit=20, **arguments)):
            break
        records += page
    return records


def only(records: list[Any], **fields: Any) -> Any:
    matches = [record for record in records if all(record[k] == v for k, v in fields.items())]
    if len(matches) != 1:
        raise LookupError(f"Expected one record with {fields}, found {len(matches)}.")
    return matches[0]


def contact(apis: Any, first_name: str) -> Any:
    """The phone contact with this first name."""
    found = apis.phone.search_contacts(query=first_name, access_token=log_in(apis, "phone"))
    return only(found, first_name=first_name)


def contacts(apis: Any, relationship: str) -> list[Any]:
    token = log_in(apis, "phone")
    return every_page(apis.phone.search_contacts, relationship=relationship, access_token=token)
