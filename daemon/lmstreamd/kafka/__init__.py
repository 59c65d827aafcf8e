"""Everything that speaks to Kafka. No kafka-python type or error leaves this package."""
