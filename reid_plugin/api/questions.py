"""What a search may ask, whether over HTTP, from Python or on the command line."""

import math
import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from reid_plugin.api.names import Printable
from reid_plugin.config import MAX_NAME_LENGTH, MAX_UNIX_TIME_S
from reid_plugin.errors import UserError
from reid_plugin.records import Filter
from reid_plugin.site import Query

MAX_MATCHES = 100
MAX_CAMERAS = 100


def _seconds(time_s: float) -> float:
    if abs(time_s) >= MAX_UNIX_TIME_S:
        raise ValueError("is out of range. Give Unix time in seconds, not in milliseconds")
    return time_s


Camera = Annotated[str, Field(max_length=MAX_NAME_LENGTH), Printable]
Time = Annotated[float, AfterValidator(_seconds)]


class Question(BaseModel):
    """A key that is not known is an error, as a mistyped filter would otherwise filter nothing."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    limit: int = Field(10, ge=1, le=MAX_MATCHES)
    crop: bool | None = Field(None, description="Whether the image is cut to one person. By default that is found out.")
    camera: Camera = Field("", description="The site's camera that took the picture, if one did.")
    seen_in: list[Camera] = Field([], max_length=MAX_CAMERAS, description="Only people seen in one of these cameras.")
    since: Time | None = Field(None, description="Only people seen at or after this time.")
    until: Time | None = Field(None, description="Only people seen at or before this time.")

    @field_validator("until")
    @classmethod
    def _is_later(cls, until: float | None, others: ValidationInfo) -> float | None:
        since = others.data.get("since")
        if since is not None and until is not None and until < since:
            raise ValueError("is before since. Swap them")
        return until

    @classmethod
    def of(cls, **options: object) -> Question:
        """For a caller who is not behind HTTP. None leaves an option out."""
        try:
            return cls.model_validate({name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            problem = re.sub(r"^(Input|Value error,|String|List) ", "", first["msg"])
            raise UserError(f"The search's {first['loc'][0]} {problem}.") from None

    def query(self) -> Query:
        since_s = -math.inf if self.since is None else self.since
        until_s = math.inf if self.until is None else self.until
        return Query(self.limit, self.crop, self.camera, Filter(tuple(self.seen_in), since_s, until_s))
