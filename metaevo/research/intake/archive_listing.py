"""`archive`: the documents, or one in full."""

from pathlib import Path

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput, display_path
from metaevo.program import Program
from metaevo.research.intake.archive import Document, documents, find_document, original_of, text_of
from metaevo.research.intake.findings import Finding, findings_of


class ArchiveListing(Record):
    documents: list[Document]


class DocumentDetail(Record):
    document: Document
    findings: list[Finding]
    text: str
    saved: str | None = None


def list_archive(program: Program) -> ArchiveListing:
    return ArchiveListing(documents=documents(program))


def open_document(program: Program, document_id: str, original: Path | None = None) -> DocumentDetail:
    """Return one document in full. With `original`, also save its original bytes to that new file."""
    document = find_document(program, document_id)
    if original:
        data = original_of(program, document.id)
        try:
            with original.open("xb") as file:
                file.write(data)
        except OSError as error:
            raise BadInput(f"cannot be written: {error.strerror}. Give the name of a new file.", original) from None
    return DocumentDetail(
        document=document,
        findings=findings_of(program, [document]),
        text=text_of(program, document.id),
        saved=display_path(original) if original else None,
    )
