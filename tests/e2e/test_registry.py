"""Avro through `rowsieve run`, with a real registry and Confluent's own serializers on both sides."""

import json

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import SerializationContext

from tests.support.addresses import start_registry
from tests.support.fold import fold
from tests.support.worker import rowsieve, write_topology


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


KEY = record("Key", id="int")
ENVELOPE = record(
    "Envelope",
    before=["null", record("Value", id="int", region=["null", "string"])],
    after=["null", "Value"],
    source=record("Source", connector="string", ts_ms="long", lsn=["null", "long"]),
    op="string",
    ts_ms=["null", "long"],
)
CHANGES = [("c", 1, "EU"), ("c", 2, "US"), ("c", 3, "EU"), ("u", 1, None), ("u", 2, "EU")]


def test_avro_views_are_readable_through_a_real_registry_under_their_own_subjects(kafka, tmp_path):
    url = start_registry()
    client = SchemaRegistryClient({"url": url})
    source, same, flat = kafka.create(kafka.topic("orders"), 2), kafka.topic("same"), kafka.topic("flat")

    def encode(part, schema, value):
        return AvroSerializer(client, json.dumps(schema))(value, SerializationContext(source, part))

    for lsn, (op, key, region) in enumerate(CHANGES, 1):
        origin = {"connector": "postgresql", "ts_ms": lsn, "lsn": lsn}
        event = {"before": None, "after": {"id": key, "region": region}, "source": origin, "op": op, "ts_ms": lsn}
        kafka.produce(source, [(encode("key", KEY, {"id": key}), encode("value", ENVELOPE, event))])

    rule = {"from": source, "where": "region = 'EU'"}
    views = [rule | {"to": same}, rule | {"to": flat, "output": "flat"}]
    topology = write_topology(tmp_path / "avro.yaml", kafka.name, views, schema_registry={"url": url})
    rowsieve("run", topology, "--until-caught-up")

    for view in (same, flat):
        messages = kafka.read(view)
        rows = fold(messages, decode=AvroDeserializer(client))
        assert rows == {2: {"id": 2, "region": "EU"}, 3: {"id": 3, "region": "EU"}}
        # Connect's converter looks up each record's schema under the topic's subject.
        for part, data in (("key", messages[0].key()), ("value", messages[0].value())):
            schema_id = int.from_bytes(data[1:5])
            found = SchemaRegistryClient({"url": url}).lookup_schema(f"{view}-{part}", client.get_schema(schema_id))
            assert found.schema_id == schema_id
