"""The export file: a snapshot's head and parts in an uncompressed zip."""

import io
import os
import zipfile
from collections import UserDict
from collections.abc import Mapping

from service.snapshots.codec import Damaged, Snapshot, Unreadable

_HEAD = "head"
_MOST_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
_BYTES_PER_PART = 1024


class _Metered(UserDict[str, bytes]):
    """A part can be named any number of times, so a small file can unfold to any size."""

    _bytes_read = 0

    def __getitem__(self, name: str) -> bytes:
        part = self.data[name]
        self._bytes_read += len(part) + _BYTES_PER_PART
        if self._bytes_read > _MOST_BYTES:
            raise Unreadable("it would take over half of this machine's memory; use a larger one")
        return part


def pack(snapshot: Snapshot) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {_HEAD: snapshot.head, **snapshot.parts}.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def unpack(file: bytes) -> tuple[bytes, Mapping[str, bytes]]:
    """The head and the parts."""
    try:
        with zipfile.ZipFile(io.BytesIO(file)) as archive:
            members = archive.infolist()
            # Compressed or overlapping members could unpack to any size.
            unpacked_size = sum(member.file_size for member in members)
            if unpacked_size > len(file) or any(member.compress_type for member in members):
                raise zipfile.BadZipFile
            parts = {member.filename: archive.read(member) for member in members}
        return parts.pop(_HEAD), _Metered(parts)
    except Exception:  # zipfile raises many kinds of error on nonsense.
        raise Damaged("it is not a whole export; send the file with curl --data-binary") from None
