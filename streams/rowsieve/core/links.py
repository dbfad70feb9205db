"""Answers "does a row of the other table provide this token?" across partitions, with no table held in one place.

A token is a link's id and a digest of the values to match. Its *home* is the partition of the asking source that the
digest points to. Each partition indexes its own rows by token and writes to the home only when its first row starts
or its last row stops giving, or asking for, a token. The home answers subscribers at once and on every change.

A home stays silent about a new link until every providing partition has said that it is ready, so that a half-read
table is not taken for an empty one.
"""

from collections.abc import Iterable
from hashlib import blake2b

import msgspec
from msgspec import Struct

from rowsieve.core.ledger import ProvideAgain
from rowsieve.core.mail import Answer, Provide, Providing, Subscribe
from rowsieve.core.partition import Partition
from rowsieve.core.plan import Link
from rowsieve.core.ports import Steps

ASKS, GIVES, ANSWER, CHANGED = b"A", b"G", b"V", b"F"
_HOME, _LINK, _RESEND = b"H", b"L", b"B"
YES, NO, OPEN = b"1", b"0", b"?"
FROM_START = b"-"
LINK_BYTES, _TOKEN_BYTES = 8, 24


def make_token(link: Link, values: bytes) -> bytes:
    return link.id + blake2b(values, digest_size=_TOKEN_BYTES - LINK_BYTES).digest()


class Index:
    """One partition's rows by the tokens that they ask for and give."""

    def __init__(self, part: Partition) -> None:
        self._part = part
        self._askers = {provision.link.id: provision.link.asker for provision in part.plan.provisions}

    def ask(self, row: bytes, before: Iterable[bytes], after: Iterable[bytes]) -> None:
        part = self._part
        for token, wanted in self._edges(ASKS, row, before, after):
            if wanted:
                part.store.put(ANSWER + token, OPEN)
            else:
                part.store.delete(ANSWER + token)
            part.send(part.plan.topic, self._home(part.plan.topic, token), Subscribe(token, part.number, wanted))

    def give(self, row: bytes, before: Iterable[bytes], after: Iterable[bytes]) -> None:
        for token, present in self._edges(GIVES, row, before, after):
            if asker := self._askers.get(token[:LINK_BYTES]):  # a link that was dropped starts afresh if it returns
                self._part.send(asker, self._home(asker, token), Provide(token, self._part.number, present))

    def _edges(
        self, kind: bytes, row: bytes, before: Iterable[bytes], after: Iterable[bytes]
    ) -> list[tuple[bytes, bool]]:
        """Update the index, and return the tokens that gained their first row or lost their last."""
        store, old, new, edges = self._part.store, set(before), set(after), []
        for token in sorted(new - old):
            if not store.scan(kind + token, limit=1):
                edges.append((token, True))
            store.put(kind + token + row, YES)
        for token in sorted(old - new):
            store.delete(kind + token + row)
            if not store.scan(kind + token, limit=1):
                edges.append((token, False))
        return edges

    def _home(self, asker: str, token: bytes) -> int:
        return int.from_bytes(token[-4:]) % self._part.host.topics[asker].partitions

    def announce(self, link: Link, ready: bool) -> None:
        part = self._part
        for home in range(part.host.topics[link.asker].partitions):
            part.send(link.asker, home, Providing(link.id, part.number, part.partitions, ready))
        part.ledger.links[link.id.hex()] = ready

    def provide_again(self, job: ProvideAgain) -> Steps:
        """Repeat the tokens that rows still give from an earlier life of a link, since starting afresh voids them."""
        link = bytes.fromhex(job.link)
        while link in self._askers and (entries := self._part.store.scan(GIVES + link, job.cursor)):
            asker = self._askers[link]
            for token in {key[1 : 1 + _TOKEN_BYTES] for key, _ in entries}:
                self._part.send(asker, self._home(asker, token), Provide(token, self._part.number, True))
            job.cursor = entries[-1][0]
            yield True

    def answered(self, letter: Answer) -> None:
        store, answer = self._part.store, YES if letter.present else NO
        if store.get(ANSWER + letter.token) not in (None, answer):
            store.put(ANSWER + letter.token, answer)
            store.put(CHANGED + letter.token, FROM_START)


class _Token(Struct, array_like=True):
    providers: dict[int, int] = {}  # a partition, to its epoch when it provided the token
    subscribers: list[int] = []


class _Providers(Struct, array_like=True):
    epochs: dict[int, int] = {}  # raised when a partition starts afresh, which voids what it provided before
    ready: list[int] = []
    partitions: int = -1

    @property
    def complete(self) -> bool:
        return len(self.ready) == self.partitions

    def provide(self, token: _Token) -> bool:
        return any(self.epochs.get(partition) == epoch for partition, epoch in token.providers.items())


_decode_token = msgspec.msgpack.Decoder(_Token).decode


class Home:
    """The tokens that live on this partition."""

    def __init__(self, part: Partition) -> None:
        self._part = part
        self._links: dict[bytes, _Providers] = {}

    def receive(self, letter: Provide | Subscribe) -> None:
        store, link = self._part.store, self._link(letter.token[:LINK_BYTES])
        data = store.get(_HOME + letter.token)
        token = _Token() if data is None else _decode_token(data)
        if isinstance(letter, Provide):
            before = link.provide(token)
            token.providers.pop(letter.partition, None)
            if letter.present:
                token.providers[letter.partition] = link.epochs.get(letter.partition, 0)
            tell = token.subscribers if link.provide(token) != before else []
        else:
            tell = [letter.partition] if letter.wanted else []
            token.subscribers = [number for number in token.subscribers if number != letter.partition] + tell
        if token.providers or token.subscribers:
            store.put(_HOME + letter.token, msgspec.msgpack.encode(token))
        else:
            store.delete(_HOME + letter.token)
        self._answer(letter.token, token, link, tell)

    def providing(self, letter: Providing) -> None:
        link = self._link(letter.link)
        link.partitions = letter.partitions
        link.ready = [number for number in link.ready if number != letter.partition]
        if letter.ready:
            link.ready.append(letter.partition)
        else:
            link.epochs[letter.partition] = link.epochs.get(letter.partition, 0) + 1
        self._part.store.put(_LINK + letter.link, msgspec.msgpack.encode(link))
        if link.complete:
            self._part.store.put(_RESEND + letter.link, FROM_START)

    def step(self) -> bool:
        """Answer some of the subscribers of a link that has become complete. False if there is none."""
        store = self._part.store
        for name, cursor in store.scan(_RESEND, limit=1):
            entries = store.scan(_HOME + name[1:], cursor)
            for key, data in entries:
                token = _decode_token(data)
                self._answer(key[1:], token, self._link(name[1:]), token.subscribers)
            if entries:
                store.put(name, entries[-1][0])
            else:
                store.delete(name)
            return True
        return False

    def _answer(self, name: bytes, token: _Token, link: _Providers, subscribers: list[int]) -> None:
        for number in subscribers if link.complete else ():
            self._part.send(self._part.plan.topic, number, Answer(name, link.provide(token)))

    def _link(self, name: bytes) -> _Providers:
        if name not in self._links:
            data = self._part.store.get(_LINK + name)
            self._links[name] = _Providers() if data is None else msgspec.msgpack.decode(data, type=_Providers)
        return self._links[name]
