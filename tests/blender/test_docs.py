import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_reference_follows_the_declarations():
    writer = runpy.run_path(str(ROOT / "tools" / "write_reference.py"))
    assert writer["PATH"].read_text(encoding="utf-8") == writer["page"](), "run tools/write_reference.py"


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / (link or page.name)
            assert target.exists(), f"{page.name} links to {link}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {link}#{anchor}"
