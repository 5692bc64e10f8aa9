"""What a request was before a proxy passed it on."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin


class BehindProxies(MiddlewareMixin):
    """Sets the client's address and the scheme. It goes before `SecurityMiddleware`.

    With an https PICOLIGHT_URL, a request counts as https unless a trusted proxy says otherwise. So a proxy
    that says nothing causes no loop of redirects.
    """

    def __init__(self, get_response: Any) -> None:
        super().__init__(get_response)
        self.public = urlsplit(settings.PUBLIC_URL)

    def process_request(self, request: HttpRequest) -> None:
        if settings.PROXIES:
            request.META["REMOTE_ADDR"] = _client_of(request)
        if self.public.scheme == "https":
            request.META["wsgi.url_scheme"] = "http" if _forwarded_scheme(request) == "http" else "https"

    def process_view(self, request: HttpRequest, *_: Any) -> None:
        """A visit to http://127.0.0.1 has passed the redirect to https by now, and is told apart again."""
        is_public = self.public.scheme != "https" or _forwarded_scheme(request)
        if not is_public and urlsplit(f"//{request.get_host()}").hostname != self.public.hostname:
            request.META["wsgi.url_scheme"] = "http"
            # Django caches it, if anything has asked.
            request.__dict__.pop("_current_scheme_host", None)


def _forwarded_scheme(request: HttpRequest) -> str:
    """As the outermost proxy had it."""
    given = request.META.get("HTTP_X_FORWARDED_PROTO", "") if settings.PROXIES else ""
    return given.partition(",")[0].strip().lower()


def _client_of(request: HttpRequest) -> str:
    """Each proxy adds one address on the right. Whatever lies further left, the client wrote itself."""
    hops = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    if len(hops) >= settings.PROXIES:
        hop = hops[-settings.PROXIES].strip()
        # Some proxies add the port.
        for address in (hop, hop.rpartition(":")[0].strip("[]")):
            try:
                return str(ip_address(address))
            except ValueError:
                continue
    return request.META.get("REMOTE_ADDR", "")
