"""Read a table, as people save it, in batches of bounded size."""

from service.tables.base import Batch, Options, TableError
from service.tables.table import Table, open_table

__all__ = ["Batch", "Options", "Table", "TableError", "open_table"]
