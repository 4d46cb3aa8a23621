"""The `gate` command."""


def gate() -> None:
    raise NotImplementedError
