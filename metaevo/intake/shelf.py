"""`archive`: the documents, or one in full."""

from pathlib import Path

from metaevo.files.errors import BadInput, shown
from metaevo.files.schema import Record
from metaevo.home import Program
from metaevo.intake.archive import Document, documents, find_document, original_of, text_of
from metaevo.intake.findings import Finding, findings_of


class Shelf(Record):
    documents: list[Document]


class Opened(Record):
    document: Document
    findings: list[Finding]
    text: str
    saved: str | None = None


def shelf(program: Program) -> Shelf:
    return Shelf(documents=documents(program))


def open_document(program: Program, document_id: str, original: Path | None = None) -> Opened:
    """With `original`, also save the bytes that it came as to that new file."""
    document = find_document(program, document_id)
    if original:
        data = original_of(program, document.id)
        try:
            with original.open("xb") as file:
                file.write(data)
        except OSError as error:
            raise BadInput(f"cannot be written: {error.strerror}. Give the name of a new file.", original) from None
    return Opened(
        document=document,
        findings=findings_of(program, [document]),
        text=text_of(program, document.id),
        saved=shown(original) if original else None,
    )
