import pytest

from service.tables import Options, open_table, source


@pytest.fixture
def small_chunks(monkeypatch):
    """Cut files every few hundred characters, so that small ones have late rows too."""
    monkeypatch.setattr(source, "CHUNK_CHARS", 300)


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file; the table comes back with its `x`, `y` and `lines` as lists."""

    def read(content, target="y", drop=(), **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_table(path, target, drop, Options(**options)) as table:
            table.batches = list(table)
        table.x, table.y, table.lines = [], [], []
        for batch in table.batches:
            table.x += batch.x if isinstance(batch.x, list) else batch.x.to_pylist()
            table.y += batch.y.to_pylist()
            table.lines += batch.lines.tolist()
        return table

    return read
