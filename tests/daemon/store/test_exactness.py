"""Any history of feedback leaves the counts that a fresh count gives."""

from contextlib import suppress
from unittest.mock import patch

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lmstreamd.learning.verification import verify
from lmstreamd.messages import Feedback
from lmstreamd.store import results
from lmstreamd.store.batch import Batch, Labelled, Position
from lmstreamd.store.errors import UnavailableError
from lmstreamd.store.labels import Selection
from lmstreamd.store.schema import metadata, state
from tests.daemon.store.rig import Rig, at, fresh_count

annotators = st.sampled_from(["ann", "bob"])
annotations = st.sampled_from(["tool:1", "tool:2"])
voters = {
    "id": st.sampled_from(["d1", "d2", "d3"]),
    "annotator": annotators,
    "at": st.integers(0, 3).map(at),
}
votes = st.builds(
    Feedback,
    labels=st.lists(st.sampled_from("xyz"), unique=True, max_size=2).map(tuple),
    text=st.lists(st.sampled_from(["goal", "bank", "比赛"]), max_size=4).map(" ".join),
    annotation=st.none() | annotations,
    **voters,
)
retractions = st.builds(Feedback, retract=st.just(True), **voters)
deletions = st.builds(Feedback, st.none(), retract=st.just(True), annotation=annotations)


@st.composite
def histories(draw):
    """Records, delivered in any order and some twice, among folds, crashes and undos."""
    kinds = st.sampled_from([votes, votes, votes, votes, retractions, deletions])
    events = draw(st.lists(kinds.flatmap(lambda kind: kind), min_size=3, max_size=14))
    records = [Labelled(x, Position("feedback", 0, n, 0)) for n, x in enumerate(events)]
    repeats = draw(st.lists(st.sampled_from(records), max_size=3))
    steps = st.sampled_from(["fold", "fold", "fold", "crash", "restart", "undo"])
    return draw(st.permutations(records + repeats + draw(st.lists(steps, min_size=3, max_size=9))))


def standing(records):
    """The rules, written out as plainly as can be."""
    events = [x.feedback for x in sorted(records, key=lambda x: x.position.offset)]
    deleted = {event.annotation for event in events if event.id is None}
    events = [event for event in events if event.id and event.annotation not in deleted]
    events.sort(key=lambda event: event.at)
    latest = {(event.id, event.annotator): event for event in events}
    return {x.id: x for x in events if latest[x.id, x.annotator] is x and not x.retract}


def empty(connection):
    for table in metadata.tables.values():
        if table is not state:
            connection.execute(table.delete())
    connection.execute(state.update().values(examples=0, holder=None))


@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(histories())
def test_any_history_leaves_a_fresh_count(store, history):
    store.database.write(empty)
    rig, arrived, undone = Rig(store), set(), set()
    for step in history:
        if step == "fold":
            rig.fold()
        elif step == "crash":
            # The last step of a fold's transaction.
            with (
                patch.object(results, "revise", side_effect=UnavailableError),
                suppress(UnavailableError),
            ):
                rig.fold()
        elif step == "restart":
            rig.lapse()
            rig = Rig(store)
        elif step == "undo":
            store.labels.undo(Selection(annotator="bob"))
            undone |= {record for record in arrived if record.feedback.annotator == "bob"}
        else:
            store.write(Batch(feedback=[step]))
            arrived.add(step)
    rig.fold()

    expected = standing(arrived - undone).values()
    assert rig.counts() == fresh_count(*((event.text, *event.labels) for event in expected))
    assert verify(store).differences == []
    assert rig.sql("SELECT count(*), count(settled_at) FROM feedback") == [(len(arrived),) * 2]
    mirror = rig.learner._term.rebuilder._mirror
    mirror.refresh()
    assert mirror.counts == rig.counts()
    assert mirror.examples() == list(store.examples)
