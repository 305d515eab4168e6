"""Transcripts in JSON: YouTube's json3, and the output of Whisper or whisper.cpp."""

from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.formats.text import decode
from metaevo.formats.yaml_reading import load_json
from metaevo.research.intake.readers.captions import join_cues
from metaevo.research.intake.readers.content import Content, with_metadata
from metaevo.research.intake.readers.whitespace import unwrap


def read_json_transcript(data: bytes, path: Path) -> Content:
    """Read YouTube's json3, the output of Whisper or whisper.cpp, or one object with a `text`."""
    match load_json(decode(data, path), path):
        case {"events": list(events)}:
            cues = ("".join(segment.get("utf8", "") for segment in event.get("segs", [])) for event in events)
            return Content(join_cues(cues))
        case {"segments": [_, *_] as segments} | {"transcription": [_, *_] as segments}:
            return Content(join_cues(segment["text"] for segment in segments))
        case {"text": str(text)} as fields:
            return with_metadata(unwrap(text), fields)
    raise BadInput('this JSON is not a transcript: it has no "events", "segments" or "text".', path)
