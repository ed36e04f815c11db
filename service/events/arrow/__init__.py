"""Reads events that come as Arrow columns, with the result of reading each row as JSON.

This imports pyarrow, so the server imports it only when the first such body comes.
"""

from service.events.arrow.pages import Columns, batches, batches_of
from service.events.arrow.stream import check

__all__ = ["Columns", "batches", "batches_of", "check"]
