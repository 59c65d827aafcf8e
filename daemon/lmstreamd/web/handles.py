"""What routes share: the service, and parameters that SQL can take."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import AfterValidator, Field

from lmstreamd.formats.cleaning import clean
from lmstreamd.service import Service


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(service_of)]
# Cleaned as a stored id or label was, so that it finds its row.
Name = Annotated[str, AfterValidator(clean)]
Number = Annotated[int, Field(ge=0, lt=2**31)]
Serial = Annotated[int, Field(ge=0, lt=2**63)]
