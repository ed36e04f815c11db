"""What an application imports to talk to a Headrace service. It is light to import."""

from headrace.client import AsyncClient, Client
from headrace.errors import (
    Conflict,
    HeadraceError,
    Invalid,
    NotFound,
    Unauthorized,
    Unavailable,
    Uncertain,
)
from headrace.producer import Producer
from headrace.replies import Learned, Prediction, Receipt

__all__ = [
    "AsyncClient",
    "Client",
    "Conflict",
    "HeadraceError",
    "Invalid",
    "Learned",
    "NotFound",
    "Prediction",
    "Producer",
    "Receipt",
    "Unauthorized",
    "Unavailable",
    "Uncertain",
]
