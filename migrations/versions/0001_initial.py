"""The first schema: the private tables, and the public views over them."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, SmallInteger, Text
from sqlalchemy.dialects.postgresql import ExcludeConstraint

from lmstreamd.store.columns import Jsonb, Serial, Time, id_index, partial_index

revision = "0001"
down_revision = None

VIEWS = {
    "results": """
        SELECT id, url, title, label, probability, source, predicted_label, reason, model_version,
               classified_at, metadata
        FROM documents WHERE source IS NOT NULL""",
    "result_labels": """
        SELECT id, label, probability, source, classified_at FROM documents WHERE label IS NOT NULL
        UNION ALL
        SELECT id, label, probability, CASE WHEN band = 10 THEN 'human' ELSE 'model' END,
               classified_at
        FROM further_labels""",
    "feedback": """
        SELECT seq AS event, id, annotator, labels{json} AS labels, retract, at, received_at,
               outcome, settled_at, import_name, annotation, content_hash,
               predicted{json} AS predicted_labels, correct, sampled
        FROM ledger""",
    "classes": """
        SELECT name AS class, documents, tokens, scaling_factor
        FROM class_counts WHERE generation = (SELECT generation FROM store_state)""",
    "class_terms": """
        SELECT c.name AS class, t.text AS term, x.occurrences, x.documents,
               t.occurrences AS collection_occurrences, t.documents AS collection_documents
        FROM class_counts c
        JOIN cell_counts x ON x.generation = c.generation AND x.class_number = c.number
        JOIN term_counts t ON t.generation = x.generation AND t.term = x.term
        WHERE c.generation = (SELECT generation FROM store_state)""",
    "models": """
        SELECT version, created_at, origin,
               coalesce(version = s.current_version, false) AS is_current,
               coalesce(version = s.current_version AND s.pinned, false) AS is_pinned,
               m.examples, classes, size, {parameters} AS parameters, {micro_f1} AS micro_f1,
               {macro_f1} AS macro_f1, {calibration_error} AS calibration_error,
               {classes} AS per_class
        FROM model_versions m CROSS JOIN store_state s""",
    "dead_letters": """
        SELECT seq AS number, kind, topic, record_partition, record_offset, record_key, value,
               reason, received_at, replayed_at
        FROM refused_records""",
    "traffic": """
        SELECT {minute} AS period_start, nullif(label, '') AS label, documents, probability_sum
        FROM traffic_rollup WHERE documents <> 0""",
}
QUALITY = ("micro_f1", "macro_f1", "calibration_error")
SPELLINGS = {
    "postgresql": {
        "json": "::jsonb",
        "minute": "to_timestamp(minute * 60)",
        **{name: f"report -> '{name}'" for name in ("parameters", "classes")},
        **{name: f"(report -> 'quality' ->> '{name}')::float8" for name in QUALITY},
    },
    "sqlite": {
        "json": "",
        "minute": "datetime(minute * 60, 'unixepoch')",
        **{name: f"json_extract(report, '$.{name}')" for name in ("parameters", "classes")},
        **{name: f"json_extract(report, '$.quality.{name}')" for name in QUALITY},
    },
}


def upgrade() -> None:
    connection = op.get_bind()
    metadata = sa.MetaData()
    declare_tables(metadata)
    metadata.create_all(connection, checkfirst=False)
    state = metadata.tables["store_state"]
    zeros = {column.name: column.type.python_type() for column in state.c if not column.nullable}
    connection.execute(state.insert().values(zeros))
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query.format_map(SPELLINGS[connection.dialect.name])}")
    if connection.dialect.name == "postgresql":
        tune_postgres(connection)


def tune_postgres(connection: sa.Connection) -> None:
    op.execute("ALTER TABLE model_parts ALTER bytes SET STORAGE EXTERNAL")
    has_lz4 = """SELECT 'lz4' = ANY (enumvals) FROM pg_settings
        WHERE name = 'default_toast_compression'"""
    # The default compression would cost more than all the rest of an insert.
    if connection.scalar(sa.text(has_lz4)):
        for table in ("documents", "ledger"):
            op.execute(f"ALTER TABLE {table} ALTER text SET COMPRESSION lz4")


def declare_tables(metadata: sa.MetaData) -> None:
    sa.Table(
        "store_state",
        metadata,
        Column("one", Integer, primary_key=True, autoincrement=False),
        Column("holder", Text),
        Column("epoch", BigInteger, nullable=False),
        Column("lease_ends", Double, nullable=False),
        Column("options", Text),
        Column("options_fingerprint", Text),
        Column("options_since", Double, nullable=False),
        Column("fingerprint", Text),
        Column("generation", BigInteger, nullable=False),
        Column("examples", BigInteger, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("edits", BigInteger, nullable=False),
        Column("built_revision", BigInteger, nullable=False),
        Column("build_error", Text),
        Column("erased_revision", BigInteger, nullable=False),
        Column("last_version", BigInteger, nullable=False),
        Column("current_version", BigInteger),
        Column("pinned", Boolean, nullable=False),
        Column("publishing", Boolean, nullable=False),
        Column("rescore_after", BigInteger, nullable=False),
        Column("rescore_until", BigInteger, nullable=False),
        Column("text_expired_until", BigInteger, nullable=False),
        Column("results_expired_until", BigInteger, nullable=False),
    )
    sa.Table(
        "documents",
        metadata,
        Column("seq", Serial, primary_key=True),
        Column("id", Text, nullable=False),
        Column("record_key", Text),
        Column("stream", Text),
        Column("record_offset", BigInteger),
        Column("record_time", BigInteger, nullable=False),
        Column("erased", Boolean),
        Column("classified_at", Time, nullable=False),
        Column("source", Text),
        Column("band", SmallInteger),
        Column("label", Text),
        Column("probability", Double),
        Column("labels", Text),
        Column("predicted_label", Text),
        Column("predicted_labels", Text),
        Column("probabilities", Text),
        Column("reason", Text),
        Column("model_version", BigInteger),
        Column("content_hash", Text),
        Column("url", Text),
        Column("title", Text),
        Column("metadata", Jsonb),
        Column("text", Text),
        ExcludeConstraint(("id", "="), using="hash", name="documents_one_per_id").ddl_if(
            "postgresql"
        ),
        sa.Index("documents_by_id", "id", unique=True).ddl_if("sqlite"),
        sa.Index("documents_by_time", "classified_at"),
        sa.Index("documents_by_band", "band", "classified_at"),
        sa.Index("documents_by_label", "label", "band", "classified_at"),
        partial_index("documents_by_key", "record_key", where="record_key IS NOT NULL"),
        partial_index(
            "documents_unscored", "seq", where="reason = 'no_model' AND text IS NOT NULL"
        ),
        sqlite_autoincrement=True,
    )
    sa.Table(
        "further_labels",
        metadata,
        Column("id", Text, nullable=False),
        Column("label", Text, nullable=False),
        Column("probability", Double),
        Column("band", SmallInteger, nullable=False),
        Column("classified_at", Time, nullable=False),
        id_index("further_labels_by_id"),
        sa.Index("further_labels_by_label", "label", "band", "classified_at"),
    )
    sa.Table(
        "outbox",
        metadata,
        Column("seq", Serial, primary_key=True),
        Column("id", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    sa.Table(
        "ledger",
        metadata,
        Column("seq", Serial, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("id", Text),
        Column("annotator", Text, nullable=False),
        Column("annotation", Text),
        Column("labels", Text, nullable=False),
        Column("retract", Boolean, nullable=False),
        Column("at", Time, nullable=False),
        Column("record_offset", BigInteger, nullable=False),
        Column("import_name", Text),
        Column("import_digest", Text),
        Column("received_at", Time, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("settled_at", Time),
        Column("spare_since", Time),
        Column("predicted", Text),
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
    sa.Table(
        "refolds",
        metadata,
        Column("seq", Serial, primary_key=True),
        Column("id", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    sa.Table(
        "examples",
        metadata,
        Column("event", Serial, primary_key=True, autoincrement=False),
        Column("id", Text, nullable=False),
        Column("labels", Text, nullable=False),
        id_index("examples_by_id"),
    )
    sa.Table(
        "aliases",
        metadata,
        Column("identity", Text, primary_key=True),
        Column("name", Text),
    )
    sa.Table(
        "class_counts",
        metadata,
        Column("generation", BigInteger, primary_key=True, autoincrement=False),
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("name", Text, nullable=False),
        Column("documents", BigInteger, nullable=False),
        Column("tokens", BigInteger, nullable=False),
        Column("scaling_factor", Double),
    )
    sa.Table(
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
    sa.Table(
        "cell_counts",
        metadata,
        Column("generation", BigInteger, primary_key=True, autoincrement=False),
        Column("class_number", BigInteger, primary_key=True, autoincrement=False),
        Column("term", BigInteger, primary_key=True, autoincrement=False),
        Column("occurrences", BigInteger, nullable=False),
        Column("documents", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    sa.Table(
        "model_versions",
        metadata,
        Column("version", Serial, primary_key=True, autoincrement=False),
        Column("created_at", Time, nullable=False),
        Column("origin", Text, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("feedback_since", Time),
        Column("examples", BigInteger, nullable=False),
        Column("classes", Integer, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("report", Jsonb, nullable=False),
        Column("doubts", Text, nullable=False),
        Column("telling_terms", Text, nullable=False),
    )
    sa.Table(
        "model_parts",
        metadata,
        Column("version", BigInteger, primary_key=True, autoincrement=False),
        Column("part", Integer, primary_key=True, autoincrement=False),
        Column("bytes", LargeBinary, nullable=False),
    )
    sa.Table(
        "refused_records",
        metadata,
        Column("seq", Serial, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("topic", Text, nullable=False),
        Column("record_partition", Integer, nullable=False),
        Column("record_offset", BigInteger, nullable=False),
        Column("record_time", BigInteger, nullable=False),
        Column("received_at", Time, nullable=False),
        Column("replayed_at", Time),
        Column("reason", Text, nullable=False),
        Column("headers", LargeBinary, nullable=False),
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
    sa.Table(
        "samples",
        metadata,
        Column("seq", Serial, primary_key=True),
        Column("id", Text, nullable=False),
        id_index("samples_by_id"),
    )
    sa.Table(
        "traffic_rollup",
        metadata,
        Column("minute", BigInteger, primary_key=True, autoincrement=False),
        Column("label", Text, primary_key=True),
        Column("documents", BigInteger, nullable=False),
        Column("probability_sum", Double, nullable=False),
        sqlite_with_rowid=False,
    )
    sa.Table(
        "accuracy_rollup",
        metadata,
        Column("minute", BigInteger, primary_key=True, autoincrement=False),
        Column("sampled", Boolean, primary_key=True),
        Column("judged", BigInteger, nullable=False),
        Column("correct", BigInteger, nullable=False),
    )
    sa.Table(
        "lag_samples",
        metadata,
        Column("minute", BigInteger, primary_key=True, autoincrement=False),
        Column("process", Text, primary_key=True),
        Column("lag", BigInteger, nullable=False),
    )
