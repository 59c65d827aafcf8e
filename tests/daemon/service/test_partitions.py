from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2

from lmstreamd.kafka.partitions import choose_partitions


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=200)), st.integers(1, 2**31))
def test_keys_go_where_other_kafka_clients_send_them(keys, count):
    assert choose_partitions(keys, count) == [(murmur2(key) & 0x7FFFFFFF) % count for key in keys]
