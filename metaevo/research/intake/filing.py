"""The archive as one operation sees it: take arrivals in, route what waits, and save what changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from metaevo.core.clock import now
from metaevo.core.digests import digest
from metaevo.core.wording import clip
from metaevo.program import Program
from metaevo.research.intake.archive import (
    Body,
    Document,
    Match,
    bodies,
    document_records,
    documents,
    passages_of,
    texts_of,
)
from metaevo.research.intake.findings import DocumentFindings, Finding, drawn
from metaevo.research.intake.passages import sentences
from metaevo.research.intake.readers.content import Content
from metaevo.research.intake.sources import PASTED, IncomingDocument
from metaevo.research.planning.registry import CubeId, load_registry
from metaevo.retrieval.embeddings import embed
from metaevo.retrieval.passages import ArchivePassage

if TYPE_CHECKING:
    from metaevo.research.intake.dedupe import Deduplicator
    from metaevo.research.intake.vectors import Embed, Vectors


class Filing:
    """Hold `program.lock("archive")` while using one."""

    def __init__(self, program: Program, *, dry_run: bool = False, embed: "Embed" = embed) -> None:
        self.program, self.dry_run, self._embed = program, dry_run, embed
        self.registry = load_registry(program)
        self.documents = {document.id: document for document in documents(program)}
        self._saved = {key: document.model_copy() for key, document in self.documents.items()}
        self._passages: dict[str, list[ArchivePassage]] = {}
        self.new: dict[str, str] = {}
        """The text of each document that the store does not have yet."""
        self.drawn: dict[str, list[Finding]] = {}
        """Their findings."""

    @cached_property
    def vectors(self) -> "Vectors":
        from metaevo.research.intake.vectors import Vectors

        return Vectors(self.program, keep=not self.dry_run, embed=self._embed)

    @cached_property
    def _texts(self) -> dict[str, str]:
        return texts_of(self.program, [key for key, each in self._saved.items() if each.decision != "duplicate"])

    @cached_property
    def _copies(self) -> "Deduplicator":
        from metaevo.research.intake.dedupe import Deduplicator

        copies = Deduplicator()
        for key in self._saved:
            if key in self._texts:
                copies.add(key, self._texts[key])
        return copies

    @property
    def originals(self) -> list[Document]:
        return [document for document in self.documents.values() if document.decision != "duplicate"]

    def passages(self, document: Document) -> list[ArchivePassage]:
        if document.id not in self._passages:
            self._passages[document.id] = passages_of(document, self.new.get(document.id) or self._texts[document.id])
        return self._passages[document.id]

    def parts(self, document: Document) -> list[str]:
        """What routing reads: every passage, and the title if it says something more."""
        parts = [passage.text for passage in self.passages(document)]
        return parts if document.title.rstrip("…") in " ".join(parts[0].split()) else [*parts, document.title]

    def take(self, arrivals: Sequence[IncomingDocument]) -> list[Document]:
        """The document for each arrival, in order. Those that the archive lacks are added."""
        by_bytes = {(each.source, each.original): each for each in self.documents.values()}
        repeats: Counter[object] = Counter()
        taken = []
        for arrival in arrivals:
            if arrival.content is None:
                taken.append(by_bytes[arrival.source, arrival.original])
                continue
            identity = (arrival.content.id or arrival.name, digest(arrival.content.text))
            repeats[identity] += 1
            key = self._id(arrival.content.id, digest(identity, repeats[identity]))
            document = self.documents.get(key) or self._add(key, arrival, arrival.content)
            document.identity = digest(identity, repeats[identity])
            if arrival.cube is not None and arrival.cube != document.declared_cube:
                document.declared_cube = arrival.cube
                self.file(document, arrival.cube)
            taken.append(document)
        return taken

    def _id(self, given: str, identity: str) -> str:
        """The id that it was given, or else a short one. It grows only when another document has it."""
        short = [given, f"{given}-{identity[:4]}"] if 0 < len(given) <= 100 and "\n" not in given else [identity[:8]]
        return next((k for k in short if k not in self.documents or self.documents[k].identity == identity), identity)

    def _add(self, key: str, arrival: IncomingDocument, content: Content) -> Document:
        copied = self._copies.add(key, content.text)
        latest = next(reversed(self.documents.values()), None)
        one_of_many = arrival.line or arrival.name == PASTED
        self.new[key] = content.text
        self.documents[key] = Document(
            id=key,
            title=content.title or clip(sentences(content.text[:400])[0]),
            source=arrival.source,
            words=len(content.text.split()),
            decision="review" if copied is None else "duplicate",
            duplicate_of=copied,
            added=max(now(), latest.added + timedelta(microseconds=1)) if latest else now(),  # it gives the order
            origin=content.author.casefold() or (content.id or key if one_of_many else arrival.name),
            original=arrival.original,
        )
        return self.documents[key]

    def file(self, document: Document, cube: CubeId | None) -> Document:
        """Record a person's word. For a duplicate, it holds for the document that it copies."""
        document = self.documents[document.duplicate_of or document.id]
        document.cube, document.decided_by = cube, "person"
        document.decision = "no_fit" if cube is None else "filed"
        return document

    def route(self) -> None:
        """Route what is new, what has lost its cube, and what waits while the registry or the examples changed."""
        for document in self.originals:
            if document.cube is not None and not self.registry.get(document.cube):
                document.cube, document.decision, document.decided_by = None, "review", "router"
        cubes = [[cube.id, cube.name, cube.scope, cube.question, cube.candidates] for cube in self.registry.cubes]
        state = digest(cubes, [[each.id, each.cube] for each in self.originals if each.decided_by == "person"])
        due = {each.id for each in self.originals if not each.routed_with or each.waiting and each.routed_with != state}
        if due:
            self._route(due, state)
        for document in self.documents.values():
            if document.duplicate_of and document.id in self.new:
                document.cubes = self.documents[document.duplicate_of].cubes

    def _route(self, due: set[str], state: str) -> None:
        from metaevo.research.intake.routing import router

        cubes, everything = self.registry.cubes, self.originals
        index = {str(cube.id): number for number, cube in enumerate(cubes)}
        labels = [
            index.get(str(each.cube), router.NO_CUBE) if each.decided_by == "person" else router.UNKNOWN
            for each in everything
        ]
        routing = router.route(cubes, [self.parts(each) for each in everything], labels, self.vectors)
        for row, document in enumerate(everything):
            if document.id not in due:
                continue
            passages = self.passages(document)
            nearest = (self.vectors.of([each.text for each in passages]) @ routing.directions.T).argmax(axis=0)
            document.routed_with = state
            document.cubes = [
                Match(
                    id=cubes[best].id,
                    name=cubes[best].name,
                    score=round(float(routing.chances[row, best]), 4),
                    passage_id=passages[nearest[best]].id,
                    passage=passages[nearest[best]].text,
                )
                for best in routing.best(row)
            ]
            if document.decided_by == "router":
                document.decision = routing.decision(row)
                document.cube = document.cubes[0].id if document.decision == "filed" else None

    def changed(self) -> Iterable[Document]:
        return (document for key, document in self.documents.items() if document != self._saved.get(key))

    def save(self) -> None:
        """The records go last, so that a document that is listed is there whole."""
        bodies(self.program).put_many({key: Body(text=text) for key, text in self.new.items()})
        drawn(self.program).put_many(
            {key: DocumentFindings(findings=found) for key, found in self.drawn.items() if found}
        )
        document_records(self.program).put_many({document.id: document for document in self.changed()})
