"""One archived document in full."""

from pathlib import Path

from metaevo.files.errors import BadInput, shown
from metaevo.files.schema import Record
from metaevo.home import Program
from metaevo.intake.archive import Document, documents, find_document, original_of, text_of
from metaevo.intake.findings import Finding, drawn


class Shelf(Record):
    documents: list[Document]


class Dossier(Record):
    document: Document
    findings: list[Finding]
    text: str
    saved: str | None = None


def shelf(program: Program) -> Shelf:
    return Shelf(documents=documents(program))


def dossier(program: Program, document_id: str, original: Path | None = None) -> Dossier:
    """With `original`, also save the bytes that it came as to that new file."""
    document = find_document(program, document_id)
    if original:
        data = original_of(program, document.id)
        try:
            with original.open("xb") as file:
                file.write(data)
        except OSError as error:
            raise BadInput(f"cannot be written: {error.strerror}. Give the name of a new file.", original) from None
    found = drawn(program).get(document.id)
    return Dossier(
        document=document,
        findings=[each.model_copy(update={"cube": document.cube}) for each in found.findings] if found else [],
        text=text_of(program, document.id),
        saved=shown(original) if original else None,
    )
