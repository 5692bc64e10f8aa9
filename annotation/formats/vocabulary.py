"""Reads a vocabulary: MeSH's descriptor XML, or a table with a row for each concept.

Either may be zipped or gzipped. The XML is read as it streams past, since the NLM's file is over 300 MB.
"""

import gzip
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from typing import IO
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from annotation.formats import limits
from annotation.formats.cleaning import clean, quoted
from annotation.formats.file_text import GZIP_SIGNATURE, decode
from annotation.formats.records import FormatError
from annotation.formats.tables import workbook
from annotation.formats.tables.csv_reader import find_header, strict_rows

CHUNK_BYTES = 1 << 20
# After any byte-order mark, in UTF-8 or UTF-16.
XML = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
MESH_CODE = re.compile(r"D\d{6}(\d{3})?")
COLUMNS = {
    "id": ["id", "code", "concept id", "descriptor ui", "mesh id", "unique id", "ui", "identifier"],
    "term": ["term", "preferred term", "descriptor name", "mesh heading", "heading", "name", "label"],
    "synonyms": ["synonyms", "synonym", "entry terms", "entry term", "aliases"],
    "tree_numbers": ["tree numbers", "tree number", "tree"],
}
RECORD = ("DescriptorRecordSet", "DescriptorRecord")
# The paths are exact because a record also holds the ids and names of those that it refers to.
PATHS = {
    (*RECORD, "DescriptorUI"): "code",
    (*RECORD, "DescriptorName", "String"): "term",
    (*RECORD, "ConceptList", "Concept", "TermList", "Term", "String"): "synonyms",
    (*RECORD, "TreeNumberList", "TreeNumber"): "tree_numbers",
}
LEAVES = {path[-1] for path in PATHS}


@dataclass(frozen=True)
class ConceptRow:
    """One concept as the file gives it."""

    code: str
    term: str
    synonyms: tuple[str, ...] = ()
    tree_numbers: tuple[str, ...] = ()


@dataclass(frozen=True)
class VocabularyFile:
    """A file's concepts, and MeSH's year where the file says it."""

    entries: list[ConceptRow]
    year: str = ""

    @property
    def is_mesh(self) -> bool:
        """Whether any concept is MeSH's, since the NLM is then owed its credit."""
        return any(MESH_CODE.fullmatch(row.code) for row in self.entries)


def read_vocabulary(file: IO[bytes], progress: Callable[[int], None] = lambda _: None) -> VocabularyFile:
    """Reads the file's concepts. `progress` is told how many of its own bytes have been read."""
    if not file.seekable():
        file = BytesIO(file.read(limits.MAX_UNPACKED_BYTES + 1))
    try:
        stream = _unpacked(file)
        start = stream.read(CHUNK_BYTES)
        is_xml = bool(XML.match(start))
        limit = limits.MAX_UNPACKED_BYTES if is_xml else limits.MAX_VOCABULARY_TABLE_BYTES

        def chunks() -> Iterator[bytes]:
            size, rest = 0, iter(lambda: stream.read(CHUNK_BYTES), b"")
            for chunk in chain([start.lstrip() if is_xml else start], rest):
                if (size := size + len(chunk)) > limit:
                    raise FormatError(f"the file holds more than {limit:,} bytes")
                progress(file.tell())
                yield chunk

        return _read_mesh_xml(chunks()) if is_xml else _read_table(b"".join(chunks()))
    except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise FormatError("the compressed file is cut short or damaged; get it again") from error


def _unpacked(file: IO[bytes]) -> IO[bytes] | gzip.GzipFile:
    signature = file.read(4)
    file.seek(0)
    if signature.startswith(GZIP_SIGNATURE):
        return gzip.GzipFile(fileobj=file, mode="rb")
    if signature == workbook.XLSX_SIGNATURE:
        try:
            archive = zipfile.ZipFile(file)
            if "[Content_Types].xml" not in archive.namelist():
                return _only_member(archive)
        except (RuntimeError, ValueError, OSError) as error:
            raise FormatError("the zip is damaged, or has a password; unpack it first") from error
        file.seek(0)
    return file


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    members = [
        one for one in archive.infolist() if not (one.is_dir() or one.filename.startswith("__MACOSX/"))
    ]
    if len(members) != 1:
        raise FormatError(f"the zip holds {len(members):,} files; unpack it, and give the vocabulary alone")
    return archive.open(members[0])


def _read_table(data: bytes) -> VocabularyFile:
    text = decode(data)
    header = find_header(text, COLUMNS, essential=["id", "term"])
    if not header or not header.columns.keys() >= {"id", "term"}:
        cause = "this is neither MeSH's descriptor XML nor a table with the columns id and term"
        raise FormatError(cause, header.line if header else None)
    concepts = _ConceptRows()
    for line, cells in strict_rows(text, header):
        synonyms, numbers = (
            "|".join(cells[at] for at in header.columns.get(name, ()))
            for name in ("synonyms", "tree_numbers")
        )
        concepts.add(
            line,
            header.value(cells, "id"),
            header.value(cells, "term"),
            # Not at commas, which inverted terms have, nor inside a name such as "t(9;22)".
            re.split(r"[|\n]|;(?![^(|]{0,20}\))", synonyms),
            re.split(r"[|;,\s]", numbers),
        )
    if not (found := concepts.all()):
        raise FormatError("there are no concepts under the header", header.line)
    return VocabularyFile(found)


class _DescriptorCollector:
    """The XML parser's target. It builds no tree, and keeps only the text that it needs."""

    def __init__(self) -> None:
        self.parser = DefusedXMLParser(target=self)
        # Straight from expat, since ElementTree's layer between would double the time.
        expat = self.parser.parser
        expat.StartElementHandler, expat.EndElementHandler = self._start, self._end
        self.concepts = _ConceptRows()
        self.year = ""
        self.record_line = 1
        self._path: list[str] = []
        self._text: list[str] = []
        self._values: dict[str, list[str]] = defaultdict(list)
        expat.StartDoctypeDeclHandler = self._doctype
        expat.DefaultHandlerExpand = None

    @property
    def line(self) -> int:
        return self.parser.parser.CurrentLineNumber

    def _doctype(self, name: str, address: str | None, *_: object) -> None:
        if dated := re.search(r"_(\d{4})0101\.dtd$", address or ""):
            self.year = dated[1]

    def _start(self, tag: str, attributes: object) -> None:
        path = self._path
        path.append(tag)
        if len(path) == 1 and tag != RECORD[0]:
            cause = f"this XML holds {quoted(tag)}, not MeSH's descriptors, whose file is named like desc2026"
            raise FormatError(cause, self.line)
        if len(path) == len(RECORD):
            self.record_line = self.line
        elif len(path) > limits.MAX_XML_DEPTH:
            raise FormatError(f"the XML is nested more than {limits.MAX_XML_DEPTH} levels deep", self.line)
        elif tag in LEAVES and tuple(path) in PATHS:
            self.parser.parser.CharacterDataHandler = self._text.append

    def _end(self, tag: str) -> None:
        if tag in LEAVES and (meaning := PATHS.get(tuple(self._path))):
            self.parser.parser.CharacterDataHandler = None
            self._values[meaning].append("".join(self._text))
            self._text.clear()
        elif tag == RECORD[-1] and len(self._path) == len(RECORD):
            found, self._values = self._values, defaultdict(list)
            code, term = "".join(found["code"][:1]), "".join(found["term"][:1])
            self.concepts.add(self.record_line, code, term, found["synonyms"], found["tree_numbers"])
        self._path.pop()


def _read_mesh_xml(chunks: Iterable[bytes]) -> VocabularyFile:
    collector = _DescriptorCollector()
    names_seen = record_size = 0
    try:
        for chunk in chunks:
            collector.parser.feed(chunk)
            record_size = record_size + len(chunk) if collector.concepts.names == names_seen else 0
            names_seen = collector.concepts.names
            if record_size > limits.MAX_ENTRY_CHARS:
                cause = f"a record is longer than {limits.MAX_ENTRY_CHARS:,} bytes"
                raise FormatError(cause, collector.record_line)
        collector.parser.close()
    except DefusedXmlException as error:
        cause = "the XML declares entities, which MeSH's never does; download it again"
        raise FormatError(cause, collector.line) from error
    except ParseError as error:
        cause = f"the XML is cut short or damaged ({ErrorString(error.code)}); download it again"
        raise FormatError(cause, error.position[0]) from error
    except (LookupError, ValueError) as error:
        raise FormatError("the XML is in an encoding that cannot be read; save it as UTF-8", 1) from error
    if not (concepts := collector.concepts.all()):
        raise FormatError("the XML has no descriptors")
    return VocabularyFile(concepts, collector.year)


class _ConceptRows:
    """Gathers and checks concepts. A row that repeats an id and its term adds to that concept."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[int, str, dict[str, None], dict[str, None]]] = {}
        self.names = 0

    def add(self, line: int, code: str, term: str, synonyms: Iterable[str], numbers: Iterable[str]) -> None:
        term = _checked(term, "term", limits.MAX_TERM_CHARS, line)
        code = _checked(code, "id", limits.MAX_CODE_CHARS, line)
        first_line, first_term, its_synonyms, its_numbers = self._found.setdefault(code, (line, term, {}, {}))
        if term != first_term:
            cause = f"the id {quoted(code)} is {quoted(first_term)} on line {first_line}"
            raise FormatError(f"{cause}, and {quoted(term)} here; give each term its own id", line)
        if len(self._found) > limits.MAX_CONCEPTS:
            raise FormatError(f"the vocabulary has more than {limits.MAX_CONCEPTS:,} concepts", line)
        self._count(line)
        for synonym in filter(None, map(clean, synonyms)):
            self._count(line)
            # Some of MeSH's chemical names are longer than any span, and are simply of no use.
            if len(synonym) <= limits.MAX_TERM_CHARS:
                its_synonyms[synonym] = None
        for number in filter(None, map(clean, numbers)):
            self._count(line)
            its_numbers[_checked(number, "tree number", limits.MAX_TERM_CHARS, line)] = None

    def all(self) -> list[ConceptRow]:
        return [
            ConceptRow(code, term, tuple(name for name in synonyms if name != term), tuple(numbers))
            for code, (_, term, synonyms, numbers) in self._found.items()
        ]

    def _count(self, line: int) -> None:
        self.names += 1
        if self.names > limits.MAX_CONCEPT_NAMES:
            cause = f"the vocabulary has more than {limits.MAX_CONCEPT_NAMES:,} names and tree numbers"
            raise FormatError(cause, line)


def _checked(value: str, what: str, longest: int, line: int) -> str:
    if not (value := clean(value)):
        raise FormatError(f"the {what} is empty; fill it in", line)
    if len(value) > longest:
        raise FormatError(f"the {what} {quoted(value)} is longer than {longest} characters", line)
    return value
