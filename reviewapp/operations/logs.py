from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter


class JsonLines(JsonFormatter):
    """One object a line, with whatever the caller gave as `extra`."""

    def __init__(self) -> None:
        super().__init__(
            ["levelname", "name", "message", "process"],
            rename_fields={"levelname": "level", "name": "logger", "exc_info": "traceback"},
            timestamp="time",
            # Django adds the whole request, whose address can hold a link's secret.
            reserved_attrs=[*RESERVED_ATTRS, "request", "data"],
        )
