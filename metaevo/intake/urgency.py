"""A person's request that research should change the order of work."""

import logging
from collections.abc import Sequence
from datetime import date
from typing import Self

from pydantic import model_validator

from metaevo.files.schema import Written
from metaevo.files.text import clip, now
from metaevo.home import Program
from metaevo.intake.archive import Document
from metaevo.program.priorities import Override, set_override

log = logging.getLogger(__name__)


class PriorityOptions(Written):
    priority: bool = False
    """Also put the cubes that the documents are filed under first, in priority_override.json."""
    reason: str | None = None
    """Why they go first. The default names the document."""
    expires: date | None = None
    """The override's last day, as YYYY-MM-DD. The default is in 30 days."""

    @model_validator(mode="after")
    def _asked_for(self) -> Self:
        if (self.reason or self.expires) and not self.priority:
            raise ValueError("--reason and --expires describe an override. Add --priority.")
        if self.expires and self.expires < now().date():
            raise ValueError(f"the expiry {self.expires} is in the past. Give today or a later day.")
        return self


def put_first(program: Program, documents: Sequence[Document], options: PriorityOptions) -> list[Override]:
    if not options.priority:
        return []
    if unfiled := [each.id for each in documents if each.cube is None]:
        log.warning("Not filed, so no override: %s. Use: metaevo confirm ID --priority", clip(", ".join(unfiled)))
    by_cube = {each.cube: each for each in documents if each.cube is not None}
    wanted = [
        Override(
            cube=cube,
            reason=options.reason or f"New research: {each.title}",
            source=f"document {each.id} ({each.source})",
            expires=options.expires,
        )
        for cube, each in by_cube.items()
    ]
    return [set_override(program, override) for override in reversed(wanted)][::-1]
