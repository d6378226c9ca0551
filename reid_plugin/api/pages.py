"""Lists that come a page at a time."""

from collections.abc import Callable, Sequence
from typing import Annotated, Self

from fastapi import Query
from pydantic import BaseModel, Field

MAX_NUMBER = 2**53 - 1
"""JavaScript and Redis's Lua round any higher one."""
DEFAULT_LIMIT = 100
MAX_LIMIT = 1000

Cursor = Annotated[int, Query(ge=0, le=MAX_NUMBER, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_LIMIT)]


class Page[T](BaseModel):
    items: list[T]
    next: int | None = Field(description="The cursor of the next page, or null on the last.")

    @classmethod
    def of(cls, items: Sequence[T], limit: int, cursor_after: Callable[[T], int]) -> Self:
        """Takes one item more than the limit, if there is one, to tell that another page follows."""
        return cls(items=list(items[:limit]), next=cursor_after(items[limit - 1]) if len(items) > limit else None)
