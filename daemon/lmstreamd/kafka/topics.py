"""Finding and creating the topics."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import NoError, TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code

from lmstreamd.kafka.clients import KafkaUnavailableError, connect, translated
from lmstreamd.settings import Kafka


def _names(settings: Kafka) -> list[str]:
    names = (settings.documents_topic, settings.feedback_topic, settings.results_topic)
    return [name for name in names if name]


@contextmanager
def _admin(settings: Kafka) -> Iterator[Any]:
    with closing(connect(KafkaAdminClient, settings)) as admin, translated():
        yield admin


def count_partitions(settings: Kafka) -> dict[str, int]:
    """The partitions of each of our topics; 0 where the topic does not exist."""
    with _admin(settings) as admin:
        topics = admin.describe_topics(_names(settings))
    for topic in topics:
        if (error := for_code(topic["error_code"])) not in (NoError, UnknownTopicOrPartitionError):
            raise KafkaUnavailableError(f"Topic {topic['name']} cannot be used: {error.__name__}")
    partitions = {topic["name"]: len(topic["partitions"]) for topic in topics}
    return {name: partitions[name] for name in _names(settings)}


def require_topics(settings: Kafka) -> None:
    if missing := [name for name, count in count_partitions(settings).items() if not count]:
        raise KafkaUnavailableError(
            f"Kafka has no topic {', '.join(missing)}. Run `lmstream topics create`."
        )


def create_topics(settings: Kafka, partitions: int, replicas: int | None) -> dict[str, bool]:
    """Create the topics that are missing. Says for each whether it was created."""
    shape = {"num_partitions": partitions, "replication_factor": replicas or -1}
    with _admin(settings) as admin:
        answer = admin.create_topics(dict.fromkeys(_names(settings), shape), raise_errors=False)
        errors = {topic["name"]: for_code(topic["error_code"]) for topic in answer["topics"]}
        for topic in answer["topics"]:
            if errors[topic["name"]] not in (NoError, TopicAlreadyExistsError):
                raise KafkaUnavailableError(
                    f"Topic {topic['name']} was not created: {topic['error_message']}"
                )
        admin.wait_for_topics(_names(settings))
    return {name: errors[name] is NoError for name in _names(settings)}
