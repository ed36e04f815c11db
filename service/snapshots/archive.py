"""The export file: a snapshot's head and parts in an uncompressed zip."""

import io
import zipfile

from service.snapshots.codec import Damaged, Snapshot

_HEAD = "head"


def pack(snapshot: Snapshot) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in {_HEAD: snapshot.head, **snapshot.parts}.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def unpack(file: bytes) -> tuple[bytes, dict[str, bytes]]:
    """The head and the parts."""
    try:
        with zipfile.ZipFile(io.BytesIO(file)) as archive:
            members = archive.infolist()
            # Compressed or overlapping members could unpack to any size.
            unpacked_size = sum(member.file_size for member in members)
            if unpacked_size > len(file) or any(member.compress_type for member in members):
                raise zipfile.BadZipFile
            parts = {member.filename: archive.read(member) for member in members}
        return parts.pop(_HEAD), parts
    except Exception:  # zipfile raises many kinds of error on nonsense.
        raise Damaged("it is not a whole export; send the file with curl --data-binary") from None
