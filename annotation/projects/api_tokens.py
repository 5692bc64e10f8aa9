"""Signs API requests in by token, and keeps each token to its scope.

Apart from `api_base`, since Django REST framework imports this module while it loads its own views.
"""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions, permissions
from rest_framework.request import Request

from reviewapp.accounts.models import Access, ApiToken, User
from reviewapp.accounts.rate_limits import WRONG_TOKENS, UsedUp
from reviewapp.accounts.services import use_token


class TokenAuthentication(authentication.TokenAuthentication):
    keyword = "Bearer"

    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        """Only failures are counted, so a neighbour's never hold up a good token."""
        try:
            return super().authenticate(request)
        except exceptions.AuthenticationFailed:
            try:
                WRONG_TOKENS.spend(request)
            except UsedUp as used_up:
                raise exceptions.Throttled(used_up.seconds, "Too many wrong tokens.") from used_up
            raise

    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        if token := use_token(key):
            return token.user, token
        raise exceptions.AuthenticationFailed("This token is wrong, has expired or was revoked.")


class WithinScope(permissions.IsAuthenticated):
    """A token for one project reaches a route outside any project only if the view narrows it itself."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not isinstance(token := request.auth, ApiToken):
            return super().has_permission(request, view)
        if token.project_id and "project_id" in view.kwargs:
            if view.kwargs["project_id"] != token.project_id:
                raise exceptions.NotFound("This token is for another project.")
        elif token.project_id and view.action not in getattr(view, "narrows_to_token", ()):
            raise exceptions.PermissionDenied("This token is for one project alone.")
        if token.access == Access.READ and request.method not in permissions.SAFE_METHODS:
            raise exceptions.PermissionDenied("This token can only read.")
        return True


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
