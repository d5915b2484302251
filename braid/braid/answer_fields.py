"""The types of the fields that several answers share.

An answer is a TypedDict, declared beside the code that builds it. mypy checks that code against it
and FastAPI describes the route from it, so nothing is validated at run time. pydantic can read only
the TypedDict of `typing_extensions` on Python 3.11.
"""

from typing import Annotated

from pydantic import Field

ItemId = Annotated[str, Field(examples=["sourdough"])]
UserId = Annotated[str, Field(examples=["reader-7"])]
ModelName = Annotated[str, Field(examples=["braid"])]
Title = Annotated[str | None, Field(examples=["Sourdough at Home"])]
Timestamp = Annotated[str, Field(examples=["2026-01-15T09:30:00Z"])]
