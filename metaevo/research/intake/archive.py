"""The research archive: each document's record, cleaned text and original."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.program import Program
from metaevo.research.intake.passages import split
from metaevo.research.planning.registry import CubeId
from metaevo.retrieval.passages import ArchivePassage
from metaevo.store.records import Records

Decision = Literal["filed", "review", "no_fit", "duplicate"]


class Match(Record):
    """A cube that a document may belong to."""

    id: CubeId
    name: str
    score: float
    """The estimated chance that this is the document's cube."""
    passage_id: str
    passage: str
    """The part of the document that is nearest to the cube."""


class Document(Record):
    id: str
    title: str
    source: str
    """A path, with the line for a row of JSON Lines; a URL; or "pasted"."""
    words: int
    decision: Decision
    cube: CubeId | None = None
    """The cube that it is filed under."""
    cubes: list[Match] = []
    """The best three."""
    added: datetime
    decided_by: Literal["router", "model", "person"] = "router"
    duplicate_of: str | None = None
    first_version: str = ""
    """The id of the document that its file first was, if it has been edited since."""
    origin: str = ""
    """Its author, or else its file or URL. Documents of one origin are not independent."""
    original: str = ""
    """The name of the blob that holds its original bytes."""
    identity: str = ""
    """A digest of its text and its source, by which it is recognised when it is ingested again."""
    declared_cube: CubeId | None = None
    """The cube that its row or front matter named."""
    routed_with: str = ""
    """A digest of the registry and the examples at the time. A waiting document is routed again when they change."""
    findings_method: int = 0
    """The version of the method that drew its findings."""
    possible_actions: list[str] = []
    """Lines of a report that may be action items, but are too doubtful to become tasks."""

    @property
    def waiting(self) -> bool:
        """Whether the router left it unfiled, and no person or model has decided since."""
        return self.decision in ("review", "no_fit") and self.decided_by == "router"


class Body(Record):
    text: str


def document_records(program: Program) -> Records[Document]:
    return program.records("documents", Document)


def bodies(program: Program) -> Records[Body]:
    return program.records("document_texts", Body)


def documents(program: Program) -> list[Document]:
    """Return every document, oldest first. Duplicates are included."""
    return sorted(document_records(program).all(), key=lambda document: document.added)


def find_document(program: Program, document_id: str) -> Document:
    """Return the document with this id, or the only one whose id starts with it."""
    records = document_records(program)
    if exact := records.get(document_id):
        return exact
    found = records.all(document_id) if document_id else []
    if len(found) == 1:
        return found[0]
    if found:
        raise BadInput(f'"{document_id}" starts {len(found)} ids, such as {found[0].id} and {found[1].id}. Type more.')
    hint = did_you_mean(document_id, (document.id for document in records.all())) or " The archive is empty."
    raise BadInput(f'the archive has no document "{document_id}".{hint}')


def texts_of(program: Program, ids: Sequence[str]) -> dict[str, str]:
    return {key: body.text for key, body in bodies(program).get_many(ids).items()}


def text_of(program: Program, document_id: str) -> str:
    """Return a document's cleaned text."""
    document = find_document(program, document_id)
    return texts_of(program, [document.id])[document.id]


def original_of(program: Program, document_id: str) -> bytes:
    """Return a document's original bytes. For a row of JSON Lines, that is its whole file."""
    data = program.store.get_blob(find_document(program, document_id).original)
    if data is None:
        raise BadInput(f'the store has lost the original of "{document_id}". Restore a back-up.')
    return data


def passages_of(document: Document, text: str) -> list[ArchivePassage]:
    return [
        ArchivePassage(id=f"{document.id}#{number}", document=document.id, title=document.title, text=part)
        for number, part in enumerate(split(text), 1)
    ]
