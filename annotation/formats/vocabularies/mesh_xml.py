"""MeSH's descriptor XML, read as it streams past: the NLM's file is over 300 MB."""

import re
from collections import defaultdict
from collections.abc import Iterable
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from annotation.formats import limits
from annotation.formats.cleaning import quoted
from annotation.formats.records import FormatError
from annotation.formats.vocabularies.vocabulary_entries import Entries, Entry

RECORD = ("DescriptorRecordSet", "DescriptorRecord")
# The paths are exact because a record also holds the ids and names of those that it refers to.
PATHS = {
    (*RECORD, "DescriptorUI"): "code",
    (*RECORD, "DescriptorName", "String"): "term",
    (*RECORD, "ConceptList", "Concept", "TermList", "Term", "String"): "synonyms",
    (*RECORD, "TreeNumberList", "TreeNumber"): "tree_numbers",
}
LEAVES = {path[-1] for path in PATHS}


class DescriptorCollector:
    """The parser's target. It builds no tree, and keeps only the text that it needs."""

    def __init__(self) -> None:
        self.parser = DefusedXMLParser(target=self)
        # Straight from expat, since ElementTree's layer between would double the time.
        expat = self.parser.parser
        expat.StartElementHandler, expat.EndElementHandler = self._start, self._end
        self.entries = Entries()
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
            self.entries.add(self.record_line, code, term, found["synonyms"], found["tree_numbers"])
        self._path.pop()


def read_mesh_xml(chunks: Iterable[bytes]) -> tuple[list[Entry], str]:
    """The descriptors, and MeSH's year where the file says it."""
    collector = DescriptorCollector()
    names_seen = record_size = 0
    try:
        for chunk in chunks:
            collector.parser.feed(chunk)
            record_size = record_size + len(chunk) if collector.entries.names == names_seen else 0
            names_seen = collector.entries.names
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
    if not (entries := collector.entries.all()):
        raise FormatError("the XML has no descriptors")
    return entries, collector.year
