from contextlib import closing

from confluent_kafka.admin import NewPartitions

from lmstreamd.kafka import reader
from lmstreamd.settings import Kafka
from tests.system.rig import eventually


def test_new_partitions_are_read_though_polls_end_in_mid_rebalance(sqlite_rig, broker, monkeypatch):
    monkeypatch.setattr(reader, "_WAIT_MS", 15)
    rig, admin = sqlite_rig, broker.admin()
    settings = Kafka(
        bootstrap_servers=broker.address,
        group_id=rig.group,
        client={"metadata_max_age_ms": 100},
        **{f"{kind}_topic": name for kind, name in rig.topics.items()},
    )
    topic = settings.documents_topic
    with closing(reader.Reader(settings)) as member:
        for newest in range(3, 9):
            admin.create_partitions([NewPartitions(topic, newest + 1)])[topic].result()
            eventually(lambda n=newest: n in admin.list_topics(topic).topics[topic].partitions)
            rig.producer = rig.new_producer()
            rig.send("documents", b"{}", partition=newest)
            polls = (member.poll() for _ in range(3000))
            assert newest in (position.partition for batch in polls for _, position, *_ in batch)
