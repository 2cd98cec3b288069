"""What is saved with a scene for exports."""


def register() -> None:
    pass


def unregister() -> None:
    pass
