import re

from tests.manual.pages import PAGES, ROOT


def test_a_test_that_a_page_names_is_there():
    def found(pattern, files):
        return {name for file in files for name in re.findall(pattern, file.read_text("utf-8"))}

    named = found(r"`(test_\w+)`", PAGES)

    assert named
    assert named <= found(r"def (test_\w+)", (ROOT / "tests").rglob("test_*.py"))
