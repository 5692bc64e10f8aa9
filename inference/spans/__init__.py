"""Span methods: each learns from labelled sentences, and then finds spans in new text.

`registry` lists the methods, and `base` is the interface that each one implements. `training` trains one,
`model_folder` saves and loads one, and `decoding` turns a model's numbers into spans. None of those five
imports torch, so the web process may use them.
"""
