import pytest

from tests import docs


@pytest.mark.parametrize("name", docs.PAGES)
def test_a_page_has_no_broken_link_and_no_unknown_option(name):
    assert docs.mistakes(docs.PAGES[name]) == []


def test_a_missing_page_anchor_or_option_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# The `fair` proof, again\n\n```sh\n# comment\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n\n# Top\n\n[a](#top-1) [b](other.md#the-fair-proof-again) [c](https://x.example)\n"
        "[d](#top-2) [e](other.md#comment) ![f](gone.png)\n\n"
        "```bash\nbackdrop view study --port 1 --prot 2\n```\n"
    )
    assert docs.mistakes(page) == [
        "the link to #top-2 leads nowhere",
        "the link to other.md#comment leads nowhere",
        "the link to gone.png leads nowhere",
        "there is no option --prot",
    ]
