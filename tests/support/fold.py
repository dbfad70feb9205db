"""Folds a view by key as a sink would, and notes each record that a sink must never see."""

import json


def decode_json(data):
    """Plain JSON, or the payload of JSON with a schema."""
    value = json.loads(data)
    return value["payload"] if isinstance(value, dict) and value.keys() == {"schema", "payload"} else value


class Fold:
    """`rows` maps a key to its row. A key of one column is that column's value, any other a tuple.

    Only a reader that has missed nothing can judge the stream, so `problems` means nothing on a compacted log.
    """

    def __init__(self, decode=decode_json):
        self.rows = {}
        self.problems = []
        self._decode = decode
        self._flat = False
        self._leaving = set()  # keys whose `d` has come and whose tombstone has not

    def add(self, message):
        columns = tuple(self._decode(message.key()).values())
        key = columns[0] if len(columns) == 1 else columns
        value = None if message.value() is None else self._decode(message.value())
        if problem := self._apply(key, value):
            self.problems.append(f"{message.topic()}[{message.partition()}]@{message.offset()} key {key}: {problem}")

    def all_problems(self):
        """The problems of a stream that has ended."""
        return self.problems + [f"key {key}: a `d` without its tombstone" for key in self._leaving]

    def _apply(self, key, value):
        held, leaving = self.rows.pop(key, None) is not None, key in self._leaving
        self._leaving.discard(key)
        if value is None:
            if leaving or (held and self._flat):
                return None
            return "a tombstone without its `d`" if held else "a tombstone for a row not held"
        self._flat = not {"op", "source"} <= value.keys()
        if self._flat:
            self.rows[key] = value
            return None
        if value["op"] == "d":
            self._leaving.add(key)
            return None if held else "a delete for a row not held"
        self.rows[key] = value["after"]
        if leaving:
            return "a `d` without its tombstone"
        if value["op"] == "c" and held:
            return "a second insert"
        if value["op"] == "u" and not held:
            return "an update for a row not held"
        return None


def fold(messages, strict=True, decode=decode_json):
    """The rows that the messages leave, by key. `strict` also asserts that the stream is sound."""
    folded = Fold(decode)
    for message in messages:
        folded.add(message)
    assert not (strict and folded.all_problems()), "\n".join(folded.all_problems()[:10])
    return folded.rows


def differences(actual, expected):
    """One line for each key on which two folded tables differ."""
    return [
        f"key {key}: has {actual.get(key)!r:.300}, should have {expected.get(key)!r:.300}"
        for key in sorted(actual.keys() | expected.keys())
        if actual.get(key) != expected.get(key)
    ]
