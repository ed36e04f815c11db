"""Log lines, as text or JSON. They hold no feature values and no secrets."""

import json
import logging
import re
import traceback
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from service.errors import Invalid

_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_SPEAK_OF_STORAGE = ("service.", "sqlite3", "redis.")


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def set_up(style: LogFormat) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if style == LogFormat.JSON else _Text())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("headrace").setLevel(logging.INFO)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {_message(record)}"
        return "\n".join([line, *_failure(record).values()])


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        facts = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        return json.dumps({**facts, "message": _message(record), **_failure(record)})


def _message(record: logging.LogRecord) -> str:
    return _USER_AND_PASSWORD.sub("", record.getMessage().rstrip())


def _failure(record: logging.LogRecord) -> dict[str, Any]:
    """Where it happened and its type. Most exceptions' words could quote an event."""
    if not (error := record.exc_info and record.exc_info[1]):
        return {}
    summary = type(error).__name__
    if isinstance(error, OSError) or (
        type(error).__module__.startswith(_SPEAK_OF_STORAGE) and not isinstance(error, Invalid)
    ):
        summary += f": {_USER_AND_PASSWORD.sub('', str(error))}"
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    return {"traceback": frames, "error": summary}
