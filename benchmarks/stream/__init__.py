"""From Kafka to PostgreSQL: lmstream beside its peers, on a real broker and database."""
