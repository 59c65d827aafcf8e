"""Three replicas on a real broker and PostgreSQL, through crashes, freezes and outages."""
