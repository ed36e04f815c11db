"""What FastAPI's routes share."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends, Request
from pydantic import BaseModel
from starlette.responses import JSONResponse

from service.catalog import Catalog
from service.runner import Runner


class Json(JSONResponse):
    """Routes return this directly, which spares FastAPI's walk over the content."""

    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


class Error(BaseModel):
    detail: str


async def _catalog(request: Request) -> Catalog:
    catalog: Catalog = request.app.state.catalog
    return catalog


TheCatalog = Annotated[Catalog, Depends(_catalog)]


async def _runner(name: str, catalog: TheCatalog) -> Runner:
    return await catalog.find(name)


Named = Annotated[Runner, Depends(_runner)]
"""The runner of the model that the path names."""


def example(content: Any, status: int = 200) -> dict[int | str, dict[str, Any]]:
    """An example reply, for OpenAPI."""
    return {status: {"content": {"application/json": {"example": content}}}}
