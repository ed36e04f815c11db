"""A file or standard input, gzipped or not, as bytes or as chunks of whole lines."""

import gzip
import io
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import BinaryIO, cast

import numpy as np
import pyarrow as pa

from service.tables.base import TableError

CHUNK_CHARS = 2 << 20
MAX_LINE_CHARS = 16 << 20
GZIP = b"\x1f\x8b"
WORKBOOKS_AND_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\xfd7zX", b"\x28\xb5\x2f\xfd")


@dataclass
class Chunk:
    """Whole lines of text, each ending in a newline."""

    text: str
    data: pa.Buffer
    first_line: int
    line_count: int

    @classmethod
    def of(cls, text: str, first_line: int) -> "Chunk":
        # In Arrow's own memory: a parser thread that lets go of a Python object while the
        # interpreter exits aborts the process.
        data = pa.scalar(text, pa.string()).as_buffer()
        newlines = np.frombuffer(data, np.uint8) == ord("\n")  # faster than data.count
        return cls(text, data, first_line, int(np.count_nonzero(newlines)))

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]


class Source:
    def __init__(self, path: str, resources: ExitStack) -> None:
        stored = sys.stdin.buffer if path == "-" else resources.enter_context(open(path, "rb"))  # noqa: SIM115
        self._stored = cast(io.BufferedReader, stored)
        status = os.fstat(stored.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        self.gzipped = self._stored.peek(2).startswith(GZIP)
        stream = gzip.GzipFile(fileobj=stored) if self.gzipped else self._stored
        self.stream = cast(BinaryIO, stream)
        self.magic = stream.peek(4)[:4]
        if self.magic in WORKBOOKS_AND_ARCHIVES:
            raise TableError(
                "The file is a workbook or an archive. Save it as CSV, or unpack it; "
                "only gzip is read directly."
            )

    @property
    def bytes_read(self) -> int:
        return 0 if self.size is None else self._stored.tell()

    def chunks(self, encoding: str) -> Iterator[Chunk]:
        try:
            # Bad bytes pass as surrogates, so that the error below can name their line.
            reader = io.TextIOWrapper(self.stream, encoding, errors="surrogateescape")
        except LookupError:
            raise TableError(f"There is no encoding {encoding!r}; try cp1252 or utf-16.") from None
        line = 1
        while text := reader.read(CHUNK_CHARS):
            rest = reader.readline(MAX_LINE_CHARS)
            if len(rest) == MAX_LINE_CHARS:
                line += text.count("\n")
                raise TableError(f"Line {line} is longer than 16 MiB. Save one row a line.")
            text += rest if (rest or text).endswith("\n") else rest + "\n"
            try:
                chunk = Chunk.of(text.removeprefix("\ufeff"), line)
            except UnicodeEncodeError as error:
                line += error.object.count("\n", 0, error.start)
                raise TableError(
                    f"Line {line} is not {encoding} text. Save the file as UTF-8, or name its "
                    "encoding: --encoding cp1252, utf-16, gb18030, ..."
                ) from None
            yield chunk
            line += chunk.line_count
        reader.detach()


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn the failures of the file itself into a TableError."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise TableError(f"{path} is cut short or damaged ({error}). Copy it again.") from error
    except UnicodeError as error:
        raise TableError(f"{path} is in another encoding ({error}). Check --encoding.") from error
    except OSError as error:
        raise TableError(f"Cannot read {path}: {error.strerror or error}.") from error
