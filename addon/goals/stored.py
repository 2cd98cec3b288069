"""What is saved with a scene for goals."""


def register() -> None:
    pass


def unregister() -> None:
    pass
