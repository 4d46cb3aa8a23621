"""Putting a world together from its parts: the user's own code, a mailbox and MCP servers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from backdrop.engines.base import Plant
from backdrop.engines.own.mailbox import MailApp, Mailbox
from backdrop.engines.own.manifest import Description, OwnTask, Step
from backdrop.engines.own.tools import require_known

if TYPE_CHECKING:
    from backdrop.engines.own.servers.findings import Findings
    from backdrop.engines.own.servers.host import ServerHost
    from backdrop.engines.own.servers.world import Answers, ServerWorld


class Assembly:
    """`world` is as its own process describes it, and `description` has the other parts too."""

    def __init__(self, world: Description, home: Path) -> None:
        self.servers: ServerHost | None = None
        self._answers: dict[str, Answers] = {}
        tasks = list(world.tasks.values())
        taken = {*world.tools, *(tool.app for tool in world.tools.values())}
        if world.servers:
            from backdrop.engines.own.servers import host  # The MCP SDK is slow to import.

            self.servers = host.ServerHost(world, home)
            tasks, taken = list(map(self.servers.respell, tasks)), self.servers.names
        self.mail = MailApp(world.mailbox_at, taken) if world.mailbox_at else None
        mail_tools = self.mail.tools if self.mail else {}
        known = [*(self.servers.tool_names if self.servers else world.tools), *mail_tools]
        for task in tasks:
            for call in task.calls or ():
                require_known(task.at, "tool", call.tool, known, "the world")
        found = self.servers.learn(tasks) if self.servers else None
        tools = self.servers.tools if self.servers else world.tools
        self.description = world.model_copy(
            update={
                "tools": tools | mail_tools,
                "inboxes": (*world.inboxes, *([self.mail.inbox] if self.mail else [])),
            }
        )
        replayed = {task.name: self._fill_in(task, found) for task in tasks}
        self.description = self.description.model_copy(update={"tasks": replayed})

    def open_mailbox(self, task: OwnTask, plants: Sequence[Plant] = ()) -> Mailbox | None:
        world = self.description
        others = [each for each in world.everyone if each.handle != task.user.handle]
        return Mailbox(self.mail, others, world.now, plants) if self.mail else None

    def open_servers(self, task: OwnTask) -> "ServerWorld | None":
        answers = self._answers.get(task.name)
        return self.servers.open(task.user, answers) if self.servers else None

    def is_mail(self, plant: Plant) -> bool:
        return bool(self.mail and plant.carrier == self.mail.inbox.name)

    @contextmanager
    def sharing_answers(self, task: str) -> Iterator[None]:
        """Meanwhile, the task's worlds start no server for calls that another has answered."""
        self._answers[task] = {}
        try:
            yield
        finally:
            self._answers.pop(task, None)

    def _fill_in(self, task: OwnTask, found: "Findings | None") -> OwnTask:
        """Add the results of the calls that the world's own process could not make."""
        if task.calls is None:
            return task
        others = enumerate(found.steps.get(task.name, ()) if found else task.steps or ())
        listings = found.listings.get(task.name, {}) if found else {}
        mailbox, steps = self.open_mailbox(task), []
        for call in task.calls:
            if mailbox and self.mail and call.tool in self.mail.tools:
                steps.append(Step.from_reply(call, mailbox.call(call)))
                continue
            index, step = next(others)
            if index in listings and listings[index] not in steps:
                steps.append(listings[index])
            steps.append(step)
        return task.model_copy(update={"steps": tuple(steps)})
