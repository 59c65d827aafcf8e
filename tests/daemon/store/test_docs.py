import re
from pathlib import Path

import sqlalchemy as sa

from lmstreamd.messages import Feedback
from lmstreamd.store.ledger import OUTCOMES
from tests.daemon.store.rig import SPORT

DOCS = Path(__file__).parents[3] / "docs"


def test_each_documented_query_finds_rows(trained):
    trained.tell(*(Feedback(f"g{n}", ("grain",), text="wheat corn") for n in range(10)))
    trained.publish()
    trained.send("d1", SPORT, metadata='{"site": "a.example"}')
    trained.send("d2", "")
    trained.label("d1", "finance", "grain")
    queries = re.findall(r"```sql\n(.*?)```", (DOCS / "sql.md").read_text(), re.DOTALL)
    assert len(queries) == 10
    assert [query for query in queries if not trained.sql(query)] == []
    assert trained.sql(queries[6]) == [("finance", "sport", 1)]


def test_the_documented_views_have_the_documented_columns(store):
    rows = re.findall(r"^\| `(\w+)` \| .* \| (.*) \|$", (DOCS / "sql.md").read_text(), re.MULTILINE)
    with store.database.read() as connection:
        assert {view: re.findall(r"\w+", columns) for view, columns in rows} == {
            view: list(connection.execute(sa.text(f"SELECT * FROM {view}")).keys())
            for view in sa.inspect(connection).get_view_names()
        }


def test_every_outcome_is_documented():
    listed = re.findall(r"^\| `(\w+)` \|", (DOCS / "labels.md").read_text(), re.MULTILINE)
    assert tuple(listed) == OUTCOMES
