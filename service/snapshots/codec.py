"""Saved state as bytes and back. They hold MessagePack, numeric arrays and signed pickles.

A snapshot is a head and the parts that it names. A part's name is the hash of its bytes, so it
is its checksum too, and a part that two snapshots share is written once.
"""

import hashlib
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import msgpack

from learners.compiled import Saved
from learners.contract import Pickled
from service.snapshots import signing
from service.snapshots.signing import Secret

FORMAT = 1
_MAGIC = b"headrace snapshot "
_PIECE_BYTES = 1 << 20
_ARRAY, _PART, _PICKLED = 1, 2, 3


class Damaged(ValueError):
    """The bytes are not what was written."""


class Unreadable(ValueError):
    """The bytes are whole, but this server must not open them. An older snapshot will not do."""


class Part:
    """State that will never change, and so is encoded only when a store lacks it."""

    def __init__(self, tree: Saved, names: Sequence[str] = ()) -> None:
        self.tree = tree
        self.names = names
        """Once it has been encoded: its own name, then those of the parts inside it."""


@dataclass
class Snapshot:
    head: bytes
    names: set[str]
    """Every part that the head needs."""
    parts: dict[str, bytes]
    """Those of them that the store lacks."""


def encode(tree: Saved, stored: Container[str] = (), secret: Secret = None) -> Snapshot:
    encoder = _Encoder(stored, secret)
    body = encoder.packed(tree)
    head = b"%b%d %b\n%b" % (_MAGIC, FORMAT, _name(body).encode(), body)
    return Snapshot(head, set(encoder.names), encoder.parts)


def decode(head: bytes, parts: Mapping[str, bytes], secret: Secret = None) -> Saved:
    """The tree that was encoded. Its arrays are read-only."""
    title, _, body = head.partition(b"\n")
    version, _, checksum = title.removeprefix(_MAGIC).partition(b" ")
    if not title.startswith(_MAGIC) or checksum != _name(body).encode():
        raise Damaged("its checksum is wrong")
    if version != b"%d" % FORMAT:
        raise Unreadable(
            f"it has format {version[:20].decode(errors='replace')} and this release reads "
            f"format {FORMAT}; use the release that wrote it, or a later one"
        )
    tree: Saved = _Decoder(parts, secret).unpacked(body)
    return tree


class _Encoder:
    def __init__(self, stored: Container[str], secret: Secret) -> None:
        self._stored, self._secret = stored, secret
        self.names: list[str] = []
        self.parts: dict[str, bytes] = {}

    def packed(self, tree: Any) -> bytes:
        return msgpack.encode(tree, enc_hook=self._extension)

    def _extension(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return msgpack.Ext(_ARRAY, self._array(value))
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Pickled):
            signed = [signing.signature(value, self._secret), np.frombuffer(value, np.uint8)]
            return msgpack.Ext(_PICKLED, self.packed(signed))
        if not isinstance(value, Part):
            raise NotImplementedError(f"a {type(value).__name__} cannot be saved")
        if value.names and all(name in self._stored for name in value.names):
            self.names += value.names
        else:
            first = len(self.names)
            self._add(self.packed(value.tree))
            value.names = self.names[first:][::-1]
        return msgpack.Ext(_PART, value.names[0].encode())

    def _array(self, array: Any) -> bytes:
        """A large array goes in pieces, so that no one write is long."""
        flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        if len(flat) <= _PIECE_BYTES:
            return msgpack.encode([array.dtype.str, array.shape, flat.data])
        starts = range(0, len(flat), _PIECE_BYTES)
        pieces = [self._add(flat[start : start + _PIECE_BYTES].tobytes()) for start in starts]
        return msgpack.encode([array.dtype.str, array.shape, pieces])

    def _add(self, content: bytes) -> str:
        name = _name(content)
        self.names.append(name)
        if name not in self._stored:
            self.parts[name] = content
        return name


class _Decoder:
    def __init__(self, parts: Mapping[str, bytes], secret: Secret) -> None:
        self._parts, self._secret = parts, secret
        self._names: list[str] = []

    def unpacked(self, content: bytes) -> Any:
        return msgpack.decode(content, ext_hook=self._extension)

    def _extension(self, code: int, content: memoryview) -> Any:
        if code == _PART:
            name, first = str(content, "ascii"), len(self._names)
            return Part(self.unpacked(self._part(name)), self._names[first:])
        if code == _PICKLED:
            return self._pickled(bytes(content))
        dtype, shape, data = msgpack.decode(content)
        if np.dtype(dtype).kind not in "biuf":
            raise Damaged("it holds an array that is not numeric")
        whole = data if isinstance(data, bytes) else b"".join(map(self._part, data))
        return np.frombuffer(whole, dtype).reshape(shape)

    def _pickled(self, content: bytes) -> Pickled:
        signature, state = self.unpacked(content)
        if (pickled := signing.authenticated(state.tobytes(), signature, self._secret)) is None:
            raise Unreadable(
                "it holds a River learner that this server's secret did not sign; set "
                "HEADRACE_SECRET to that of the server that saved it (if that had none, to "
                "the text of the file `secret` in its data folder)"
            )
        return pickled

    def _part(self, name: str) -> bytes:
        content = self._parts.get(name)
        if content is None or _name(content) != name:
            raise Damaged(f"its part {name[:12]} is missing or changed")
        self._names.append(name)
        return content


def _name(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
