_SHARED = {"once": 4, "alternate": 2}  # by marker: one test in so many goes to the small share


def pytest_addoption(parser):
    parser.addoption(
        "--share", choices=("small", "large"), help=f"run this share of the tests marked {[*_SHARED]}"
    )


def pytest_collection_modifyitems(config, items):
    if share := config.getoption("--share"):
        others = {
            item
            for marker, one_in in _SHARED.items()
            for number, item in enumerate((each for each in items if each.get_closest_marker(marker)), 1)
            if (number % one_in == 0) != (share == "small")
        } | {item for item in items if item.get_closest_marker("slow")}
        config.hook.pytest_deselected(items=[item for item in items if item in others])
        items[:] = [item for item in items if item not in others]
