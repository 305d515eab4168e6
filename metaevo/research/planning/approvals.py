"""A person's approval of a cube's draft. It is valid only for the exact text that was approved."""

from datetime import datetime

from metaevo.core.base_models import Record
from metaevo.core.digests import digest
from metaevo.core.errors import BadInput
from metaevo.formats.text import read_text
from metaevo.program import Program
from metaevo.store.records import Records


class Approval(Record):
    digest: str
    by: str
    created: datetime
    folder: str = ""
    files: list[str] = []
    """The names of the files in the folder that the digest is of."""

    def holds(self, program: Program) -> bool:
        """Return whether the draft's files still have the text that was approved."""
        paths = (program.root / self.folder / name for name in self.files)
        try:
            return self.digest == digest({path.name: read_text(path) for path in paths})
        except BadInput:  # a file is gone, or is no longer text
            return False


def approvals(program: Program) -> Records[Approval]:
    """Return the latest approval of each cube, keyed by the cube's id."""
    return program.records("approvals", Approval)
