import pytest

from farout.tables.files import assembly, parquet, read, text


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes under a name, and open it."""

    def save(content, name="data.csv", labels=(), **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **options).open(labels)

    return save


@pytest.fixture
def streaming(monkeypatch):
    """Call this to make every later file too large for memory, and many blocks long."""

    def lower(block=512):
        monkeypatch.setattr(assembly, "MEMORY_BYTES", 0)
        monkeypatch.setattr(text, "BLOCK_BYTES", block)
        monkeypatch.setattr(parquet, "BLOCK_BYTES", block)

    return lower
