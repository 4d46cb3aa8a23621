"""The `init` command."""


def init() -> None:
    raise NotImplementedError
