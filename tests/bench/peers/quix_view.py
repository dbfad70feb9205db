"""The view in Quix Streams. Runs in its own environment, and takes the job as JSON.

Values travel as bytes, so that a member's update is forwarded without being encoded again.
"""

import base64
import io
import json
import sys

import fastavro
import orjson
from quixstreams import Application


class JsonEvents:
    def __init__(self, wrapped):
        self.wrapped = wrapped
        self.zero = "AA=="

    def read(self, value):
        document = orjson.loads(value)
        return document, document["payload"] if self.wrapped else document

    def write(self, document, original):
        return orjson.dumps(document)

    def reaches_500(self, total):
        return int.from_bytes(base64.b64decode(total), signed=True) >= 50_000


class AvroEvents:
    def __init__(self, schema):
        self.schema = fastavro.parse_schema(schema)
        self.zero = b"\0"

    def read(self, value):
        event = fastavro.schemaless_reader(io.BytesIO(value[5:]), self.schema)
        return event, event

    def write(self, document, original):
        buffer = io.BytesIO()
        buffer.write(original[:5])
        fastavro.schemaless_writer(buffer, self.schema, document)
        return buffer.getvalue()

    def reaches_500(self, total):
        return total >= 500


def transitions(events):
    neutral = dict.fromkeys(("tenant_id", "customer_id", "placed_at"), 0)
    neutral |= dict.fromkeys(("region", "status", "currency"), "") | {"total": events.zero}

    def apply(value, state):
        if value is None:
            return []
        document, event = events.read(value)
        row = event["after"]
        held = state.exists("m")
        if row and row["region"] == "EU" and events.reaches_500(row["total"]):
            if not held:
                state.set_bytes("m", b"1")
                if event["op"] == "u":
                    event.update(op="c", before=None)
                    value = events.write(document, value)
            return [value]
        if not held:
            return []
        state.delete("m")
        if row:
            event.update(op="d", before=dict.fromkeys(row) | neutral | {"id": row["id"]}, after=None)
            value = events.write(document, value)
        return [value, None]

    return apply


def main(job):
    app = Application(
        job["bootstrap"],
        consumer_group=job["name"],
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=job["commit_interval"] / 1000,
        state_dir=job["state_dir"],
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        producer_extra_config={"compression.type": job["compression"], "linger.ms": job["linger"]},
    )
    events = AvroEvents(job["schema"]) if job["format"] == "avro" else JsonEvents(job["format"] == "json-schema")
    source = app.topic(job["source"], value_deserializer="bytes")
    target = app.topic(job["target"], value_serializer="bytes")
    app.dataframe(source).apply(transitions(events), stateful=True, expand=True).to_topic(target)
    app.run()


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
