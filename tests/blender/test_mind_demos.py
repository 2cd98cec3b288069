from functools import partial

import pytest

from motionwright.addon.demos import minds
from motionwright.addon.demos.sets import add_studio
from support.scenes import empty_file


@pytest.mark.slow
@pytest.mark.parametrize("name", minds.SETS)
def test_everybody_in_the_demo_arrives(name, monkeypatch):
    monkeypatch.setattr(minds, "crowd", partial(minds.crowd, output="points"))
    empty_file()
    add_studio()
    result = minds.SETS[name][0]()
    assert not result.warnings
    assert all(each["arrived"] in (None, len(each["agents"])) for each in result.groups.values())
