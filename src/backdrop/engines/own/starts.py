"""Where a task begins: its user, its state and the people in it. This runs in a fork."""

from dataclasses import replace

from backdrop.engines.own.databases import end_transactions
from backdrop.engines.own.loading import Loaded, at, list_people
from backdrop.engines.own.mistakes import Mistake, blame_user_code
from backdrop.engines.own.tools import await_if_needed


def for_task(loaded: Loaded, name: str) -> Loaded:
    """The world as the task finds it. A `setup` changes the loaded state in place."""
    task = loaded.tasks[name]
    if setup := task.options["setup"]:
        with blame_user_code(at(task), f"the setup of {name}"):
            made = await_if_needed(setup(loaded.state.value))
            end_transactions(keep=True)
            records = loaded.state.records()
        is_another = type(made) is type(loaded.state.value) and made is not loaded.state.value
        if is_another and records == loaded.records:
            raise Mistake(at(task), "setup= returns a new state. Change the one that it is given.")
        everyone = list_people(loaded.world, loaded.state.value)
        loaded = replace(loaded, records=records, everyone=everyone)
    return replace(loaded, user=task.options["user"] or loaded.user)
