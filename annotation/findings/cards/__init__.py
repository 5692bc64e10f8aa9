"""The trial card: a record's design and size, and its spans gathered into entries.

`cards` draws one up afresh whenever it is shown. Only the design is stored, by `designs`, for the filters.
"""
