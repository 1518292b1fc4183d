"""Tables in files. A `Source` for each format gives blocks; the rest is shared by all of them."""

from farout.tables.files.file import File

read = File

__all__ = ["File", "read"]
