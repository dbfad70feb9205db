"""The other tests are only as good as these helpers."""

import json
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from tests.support.addresses import KAFKA_SASL
from tests.support.fold import fold
from tests.support.kafka import CLIENT
from tests.support.registry import Registry


def stream(ops):
    """Messages for key 1, one for each letter: an operation, or `-` for a tombstone."""
    for op in ops:
        value = None if op == "-" else json.dumps({"op": op, "source": {}, "after": {"id": 1}})
        yield SimpleNamespace(key=lambda: '{"id": 1}', value=lambda v=value: v, topic=str, partition=int, offset=int)


@pytest.mark.parametrize(("ops", "rows"), [("cud-", {}), ("rrd-cu", {1: {"id": 1}})])
def test_a_sound_stream_folds_to_its_last_rows(ops, rows):
    assert fold(stream(ops)) == rows


@pytest.mark.parametrize(
    ("ops", "problem"),
    [
        ("cc", "second insert"),
        ("u", "update for a row not held"),
        ("cd-d-", "delete for a row not held"),
        ("cd--", "tombstone for a row not held"),
        ("c-", "tombstone without its `d`"),
        ("cd", "`d` without its tombstone"),
        ("cdc", "`d` without its tombstone"),
    ],
)
def test_an_unsound_stream_is_refused(ops, problem):
    with pytest.raises(AssertionError, match=problem):
        fold(stream(ops))


def test_reading_leaves_out_an_aborted_transaction(kafka):
    topic = kafka.create(kafka.topic("t"), partitions=2)
    producer = Producer(CLIENT | {"transactional.id": kafka.name})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, b"aborted", partition=0)
    producer.flush()
    producer.abort_transaction()
    kafka.produce(topic, [({"id": 1}, b"kept")], partition=0)
    assert [message.value() for message in kafka.read(topic)] == [b"kept"]
    assert len(kafka.read(topic, "read_uncommitted")) == 2


def test_the_broker_serves_sasl_over_tls(kafka):
    topic = kafka.create(kafka.topic("t"))
    assert topic in AdminClient(KAFKA_SASL).list_topics(timeout=30).topics


def test_the_stand_in_registry_serves_the_real_client_over_tls_and_checks_its_password(tmp_path):
    schema = Schema('{"type": "string"}')
    with Registry(auth="ann:secret", tls_folder=tmp_path) as registry:

        def client(password):
            secure = {"ssl.ca.location": str(registry.certificate), "basic.auth.user.info": f"ann:{password}"}
            return SchemaRegistryClient({"url": registry.url, **secure})

        schema_id = client("secret").register_schema("a-value", schema)
        assert client("secret").get_schema(schema_id).schema_str == schema.schema_str
        assert client("secret").lookup_schema("a-value", schema).schema_id == schema_id
        assert client("secret").get_latest_version("a-value").version == 1
        with pytest.raises(SchemaRegistryError, match="Unauthorized"):
            client("wrong").get_subjects()
