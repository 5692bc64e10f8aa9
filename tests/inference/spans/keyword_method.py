"""A made-up third span method, with no torch. It is all that adding a method takes."""

import json
import re
from collections import defaultdict

from inference.spans.base import FoundSpans, SpanModel
from inference.spans.decoding import Span
from inference.spans.registry import Method

KEYWORDS = Method(
    "keywords", "Keywords", "words seen only in a yes", f"{__name__}:KeywordModel", ("keywords",)
)
WORD = re.compile(r"\w+")


class KeywordModel(SpanModel):
    def __init__(self, keywords):
        self.keywords, self.elements = keywords, list(keywords)

    @classmethod
    def fit(cls, training):
        seen = defaultdict(set)
        for example in training.examples:
            for element, label in example.labels.items():
                seen[element, label].update(WORD.findall(example.text.lower()))
        keywords = {key: sorted(seen[key, True] - seen[key, False]) for key in training.elements}
        return cls(keywords), {"had_parent": bool(training.parent)}

    def save(self, folder, card):
        (folder / "keywords.json").write_text(json.dumps(self.keywords))

    @classmethod
    def load(cls, folder, card):
        return cls(json.loads((folder / "keywords.json").read_text()))

    def classify(self, sentences):
        return [[bool(self._spans(sentence, key)) for key in self.elements] for sentence in sentences]

    def find_spans(self, texts, limits, sensitive=False, check=None):
        return [
            FoundSpans({key: self._spans(text.text, key) for key in limits}, dict.fromkeys(limits, 0.0))
            for text in texts
        ]

    def _spans(self, text, key):
        return [
            Span(*word.span(), 1.0) for word in WORD.finditer(text) if word[0].lower() in self.keywords[key]
        ]
