"""Word documents (.docx)."""

import io
import zipfile
from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.formats.text import MEGABYTE
from metaevo.research.intake.readers.content import MAX_BYTES, Content

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_MAX_UNPACKED_BYTES = 4 * MAX_BYTES


def read_word(data: bytes, path: Path) -> Content:
    import docx
    from docx.oxml.ns import qn

    if data.startswith(_OLE_SIGNATURE):
        raise BadInput("the file is encrypted, or in Word's old format. Save it as .docx with no password.", path)
    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > _MAX_UNPACKED_BYTES:
        raise BadInput(f"it unpacks to more than the limit of {_MAX_UNPACKED_BYTES // MEGABYTE} MB. Split it.", path)
    document = docx.Document(io.BytesIO(data))
    paragraphs = document.element.body.iter(qn("w:p"))
    return Content("\n".join(paragraph.text for paragraph in paragraphs), document.core_properties.title)
