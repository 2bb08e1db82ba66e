from benchmarks.facts import rows
from tests.test_docs import DOCS, table


def test_the_guide_has_the_measured_tokens():
    assert table(DOCS / "guides/facts.md", "Facts")[1:] == rows()
