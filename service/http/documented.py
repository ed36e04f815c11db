"""OpenAPI for the routes that the door serves itself."""

import json
from typing import Any

from service.http.events import ARROW, NDJSON

X = {"price": 3.5, "country": "FR", "title": "red running shoes"}

_KEYS = {
    "x": {"type": "object", "description": "The features, of any JSON type."},
    "y": {"type": ["boolean", "number", "string"], "description": "The label."},
    "id": {"type": ["string", "integer"], "description": "Catches repeats, and pairs late labels."},
    "weight": {"type": "number", "minimum": 0, "default": 1},
}
_PREDICTION = {"prediction": True, "probabilities": {"false": 0.1, "true": 0.9}}
_RECEIPT = {"learned": 2, "duplicates": 0, "rejected": [{"line": 3, "error": "y: missing"}]}
_QUERY = {
    "producer": ({"type": "string"}, "With seq: skip what this sender has sent before."),
    "seq": ({"type": "integer", "minimum": 0}, "The sender's number for the first event."),
    "predictions": ({"type": "boolean"}, "With many events, add the reply to each."),
}
_ROUTES: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "predict": ("With an id, it is remembered for its label.", {"x": X}, _PREDICTION),
    "learn": (
        "Replies, once the event is stored and learned, with the prediction made before.",
        {"x": X, "y": True},
        _PREDICTION | {"status": "learned"},
    ),
    "label": (
        "The label of a prediction, by its id.",
        {"id": "e2", "y": True},
        {"status": "learned"},
    ),
}


def body(event: dict[str, Any]) -> dict[str, Any]:
    """A request body of one event, in which the example's keys are required."""
    schema = {
        "type": "object",
        "properties": _KEYS,
        "required": list(event),
        "additionalProperties": False,
    }
    content = {"application/json": {"schema": schema, "example": event}}
    return {"requestBody": {"required": True, "content": content}}


def paths() -> dict[str, Any]:
    return {f"/models/{{name}}/{verb}": {"post": _operation(verb)} for verb in _ROUTES}


def _operation(verb: str) -> dict[str, Any]:
    description, event, reply = _ROUTES[verb]
    request = body(event)
    request["requestBody"]["content"] |= {
        NDJSON[0].decode(): {"schema": {"type": "string"}, "example": f"{json.dumps(event)}\n" * 2},
        ARROW.decode(): {"schema": {"type": "string", "format": "binary"}},
    }
    replies = {"examples": {"one": {"value": reply}, "many": {"value": _RECEIPT}}}
    error = {"schema": {"$ref": "#/components/schemas/Error"}}
    refused = {"description": "Refused", "content": {"application/json": error}}
    return {
        "tags": ["Events"],
        "summary": verb.capitalize(),
        "operationId": verb,
        "description": description,
        "parameters": [
            {"name": "name", "in": "path", "required": True, "schema": {"type": "string"}},
            *(
                {"name": name, "in": "query", "schema": schema, "description": text}
                for name, (schema, text) in _QUERY.items()
            ),
        ],
        **request,
        "responses": {
            "200": {"description": "Done", "content": {"application/json": replies}},
            "4XX": refused,
            "503": refused,
        },
    }
