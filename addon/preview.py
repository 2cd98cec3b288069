"""The live preview of the sidebar's reach."""


def register() -> None:
    pass


def unregister() -> None:
    pass
