"""Links spans to the concepts of a project's vocabulary, such as MeSH.

`span_links` works out a span's concepts, and `corrections` lets reviewers overrule it. A job stores the links
as `mentions`, which search reads. `vocabularies` loads the concepts, and `lookup` finds them by typed words.
"""
