"""Reads what a page's form sent."""

from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import QueryParams

_MAX_FIELDS = 1000


async def _read(request: Request) -> QueryParams:
    try:
        fields = parse_qsl((await request.body()).decode(), max_num_fields=_MAX_FIELDS)
    except ValueError as error:
        raise HTTPException(422, f"The form cannot be read: {error}.") from None
    return QueryParams([*fields])


Form = Annotated[QueryParams, Depends(_read)]
