"""The private tables. The public views over them are in the migration."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, SmallInteger, Text
from sqlalchemy.dialects.postgresql import ExcludeConstraint

from lmstreamd.store.columns import Json, Jsonb, Serial, Time, id_index, partial_index

REVISION = "0001"

# A result's band is the tenth that its probability lies in, 0 to 9, or one of these two. Indexes
# on it serve every filter by source and confidence, and still grow only at their ends.
UNSCORED = -1
HUMAN = 10

AWAITS_MODEL = "reason = 'no_model' AND text IS NOT NULL"

metadata = sa.MetaData()

# One row: what the processes must agree on.
state = sa.Table(
    "store_state",
    metadata,
    Column("one", Integer, primary_key=True, autoincrement=False),
    Column("holder", Text),  # of the lease
    Column("epoch", BigInteger, nullable=False),  # rises whenever the lease changes hands
    Column("lease_ends", Double, nullable=False),  # Unix time on the database's clock
    Column("options", Json),
    Column("options_fingerprint", Text),  # of their tokenizer, in the release that chose them
    Column("options_since", Double, nullable=False),  # when the process that chose them started
    Column("fingerprint", Text),  # of the tokenizer behind the current generation of counts
    Column("generation", BigInteger, nullable=False),
    Column("examples", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),  # rises whenever a new model is called for
    Column("edits", BigInteger, nullable=False),  # rises with each undo, erasure or class change
    Column("built_revision", BigInteger, nullable=False),
    Column("build_error", Text),
    Column("erased_revision", BigInteger, nullable=False),  # older models must go
    Column("last_version", BigInteger, nullable=False),
    Column("current_version", BigInteger),
    Column("pinned", Boolean, nullable=False),
    Column("publishing", Boolean, nullable=False),  # whether anything drains the outbox
    Column("rescore_after", BigInteger, nullable=False),  # a reclassification's progress,
    Column("rescore_until", BigInteger, nullable=False),  # in documents.seq
    Column("text_expired_until", BigInteger, nullable=False),
    Column("results_expired_until", BigInteger, nullable=False),
)

# A document and its result. A deleted one stays as a marker, with no source.
documents = sa.Table(
    "documents",
    metadata,
    Column("seq", Serial, primary_key=True),  # a new version of a document gets a new number
    Column("id", Text, nullable=False),
    Column("record_key", Text),  # null where it equals the id
    Column("stream", Text),  # topic and partition; null outside Kafka
    Column("record_offset", BigInteger),
    Column("record_time", BigInteger, nullable=False),  # the latest seen, in microseconds
    Column("erased", Boolean),
    Column("classified_at", Time, nullable=False),
    Column("source", Text),
    Column("band", SmallInteger),
    Column("label", Text),
    Column("probability", Double),
    Column("labels", Json),
    Column("predicted_label", Text),
    Column("predicted_labels", Json),
    Column("probabilities", Json),
    Column("reason", Text),
    Column("model_version", BigInteger),
    Column("content_hash", Text),
    Column("url", Text),
    Column("title", Text),
    Column("metadata", Jsonb),
    Column("text", Text),
    ExcludeConstraint(("id", "="), using="hash", name="documents_one_per_id").ddl_if("postgresql"),
    sa.Index("documents_by_id", "id", unique=True).ddl_if("sqlite"),
    sa.Index("documents_by_time", "classified_at"),
    sa.Index("documents_by_band", "band", "classified_at"),
    sa.Index("documents_by_label", "label", "band", "classified_at"),
    partial_index("documents_by_key", "record_key", where="record_key IS NOT NULL"),
    partial_index("documents_unscored", "seq", where=AWAITS_MODEL),
    sqlite_autoincrement=True,
)

# A document's labels after the first.
further_labels = sa.Table(
    "further_labels",
    metadata,
    Column("id", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("probability", Double),
    Column("band", SmallInteger, nullable=False),  # the document's
    Column("classified_at", Time, nullable=False),
    id_index("further_labels_by_id"),
    sa.Index("further_labels_by_label", "label", "band", "classified_at"),
)

# Documents whose present state has yet to reach the results topic.
outbox = sa.Table(
    "outbox",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    sqlite_autoincrement=True,
)

ledger = sa.Table(
    "ledger",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("digest", Text, nullable=False),  # equal for replays of one event
    Column("id", Text),  # null when a tool deletes an annotation by name alone
    Column("annotator", Text, nullable=False),
    Column("annotation", Text),
    Column("labels", Json, nullable=False),  # as they were sent
    Column("retract", Boolean, nullable=False),
    Column("at", Time, nullable=False),
    Column("record_offset", BigInteger, nullable=False),
    Column("import_name", Text),
    Column("import_digest", Text),  # equal for equal lines of files
    Column("received_at", Time, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("settled_at", Time),
    Column("spare_since", Time),  # when its text stopped being the text of any standing vote
    Column("predicted", Json),  # by the served model, before it learnt this
    Column("correct", Boolean),
    Column("sampled", Boolean),
    Column("content_hash", Text),
    Column("text", Text),
    sa.Index("ledger_by_digest", "digest", unique=True),
    id_index("ledger_by_id"),
    sa.Index("ledger_by_time", "received_at"),
    partial_index("ledger_by_annotation", "annotation", where="annotation IS NOT NULL"),
    partial_index("ledger_open", "outcome", "seq", where="settled_at IS NULL"),
    partial_index("ledger_spare", "spare_since", where="spare_since IS NOT NULL"),
    sqlite_autoincrement=True,
)

# Documents whose label must be worked out again, though no new event came.
refolds = sa.Table(
    "refolds",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    sqlite_autoincrement=True,
)

# The labels that stand: exactly what the counts hold.
examples = sa.Table(
    "examples",
    metadata,
    Column("event", Serial, primary_key=True, autoincrement=False),  # the ledger row with the text
    Column("id", Text, nullable=False),
    Column("labels", Json, nullable=False),
    id_index("examples_by_id"),
)

# The class that each label stands for; none if it is retired.
aliases = sa.Table(
    "aliases",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("name", Text),
)

class_counts = sa.Table(
    "class_counts",
    metadata,
    Column("generation", BigInteger, primary_key=True, autoincrement=False),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("documents", BigInteger, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("scaling_factor", Double),  # as of the last rebuild
)

term_counts = sa.Table(
    "term_counts",
    metadata,
    Column("generation", BigInteger, primary_key=True, autoincrement=False),
    Column("term", BigInteger, primary_key=True, autoincrement=False),
    Column("context", BigInteger, nullable=False),
    Column("suffix", BigInteger, nullable=False),
    Column("occurrences", BigInteger, nullable=False),
    Column("documents", BigInteger, nullable=False),
    Column("text", Text, nullable=False),
    sqlite_with_rowid=False,
)

cell_counts = sa.Table(
    "cell_counts",
    metadata,
    Column("generation", BigInteger, primary_key=True, autoincrement=False),
    Column("class_number", BigInteger, primary_key=True, autoincrement=False),
    Column("term", BigInteger, primary_key=True, autoincrement=False),
    Column("occurrences", BigInteger, nullable=False),
    Column("documents", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

model_versions = sa.Table(
    "model_versions",
    metadata,
    Column("version", Serial, primary_key=True, autoincrement=False),
    Column("created_at", Time, nullable=False),
    Column("origin", Text, nullable=False),  # built or imported
    Column("revision", BigInteger, nullable=False),
    Column("feedback_since", Time),  # arrival of the oldest feedback that is new in it
    Column("examples", BigInteger, nullable=False),
    Column("classes", Integer, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("report", Jsonb, nullable=False),
    Column("doubts", Json, nullable=False),  # [{id, labels, predicted, probability}]
    Column("telling_terms", Json, nullable=False),  # {class: [term_counts.term]}, best first
)

# A model's bytes, in pieces that every pooler and driver takes.
model_parts = sa.Table(
    "model_parts",
    metadata,
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("bytes", LargeBinary, nullable=False),
)

refused_records = sa.Table(
    "refused_records",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("kind", Text, nullable=False),  # document or feedback
    Column("topic", Text, nullable=False),
    Column("record_partition", Integer, nullable=False),
    Column("record_offset", BigInteger, nullable=False),
    Column("record_time", BigInteger, nullable=False),  # milliseconds
    Column("received_at", Time, nullable=False),
    Column("replayed_at", Time),
    Column("reason", Text, nullable=False),
    Column("headers", LargeBinary, nullable=False),  # MessagePack
    Column("record_key", LargeBinary),
    Column("value", LargeBinary),
    sa.Index(
        "refused_by_position",
        *("topic", "record_partition", "record_offset", "record_time"),
        unique=True,
    ),
    sa.Index("refused_by_time", "received_at"),
    sqlite_autoincrement=True,
)

# Documents that the review queue drew at random, and that nobody has labelled yet.
samples = sa.Table(
    "samples",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    id_index("samples_by_id"),
)

# In the rollups `minute` is Unix time over 60. Retention merges old traffic into whole hours.
traffic = sa.Table(
    "traffic_rollup",
    metadata,
    Column("minute", BigInteger, primary_key=True, autoincrement=False),
    Column("label", Text, primary_key=True),  # the first predicted; empty for none
    Column("documents", BigInteger, nullable=False),
    Column("probability_sum", Double, nullable=False),
    sqlite_with_rowid=False,
)

accuracy = sa.Table(
    "accuracy_rollup",
    metadata,
    Column("minute", BigInteger, primary_key=True, autoincrement=False),
    Column("sampled", Boolean, primary_key=True),
    Column("judged", BigInteger, nullable=False),
    Column("correct", BigInteger, nullable=False),
)

lag_samples = sa.Table(
    "lag_samples",
    metadata,
    Column("minute", BigInteger, primary_key=True, autoincrement=False),
    Column("process", Text, primary_key=True),
    Column("lag", BigInteger, nullable=False),
)
