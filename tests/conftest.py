_ONE_IN = 5


def pytest_addoption(parser):
    parser.addoption("--share", choices=("small", "large"), help="run this share of the tests marked `once`")


def pytest_collection_modifyitems(config, items):
    if share := config.getoption("--share"):
        once = [item for item in items if item.get_closest_marker("once")]
        others = [
            item for number, item in enumerate(once, 1) if (number % _ONE_IN == 0) != (share == "small")
        ]
        items[:] = [item for item in items if item not in set(others)]
        config.hook.pytest_deselected(items=others)
