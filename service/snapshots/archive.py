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
            if any(m.compress_type for m in members) or sum(m.file_size for m in members) > len(
                file
            ):
                raise zipfile.BadZipFile
            parts = {member.filename: archive.read(member) for member in members}
        return parts.pop(_HEAD), parts
    except Exception:  # zipfile raises many kinds of error on nonsense.
        raise Damaged("it is not a whole export; send the file with curl --data-binary") from None
