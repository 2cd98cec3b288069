"""What is saved with a scene for shots."""


def register() -> None:
    pass


def unregister() -> None:
    pass
