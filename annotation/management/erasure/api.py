from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.management.audit.middleware import name_subject
from annotation.management.erasure.services import PersonKind, erase, erase_account
from annotation.projects.api_base import ProjectViewSet, SiteViewSet, valid
from reviewapp.accounts.models import User
from reviewapp.accounts.services import accounts
from reviewapp.accounts.views import signed_in


class AccountSerializer(serializers.ModelSerializer):
    is_site_admin = serializers.BooleanField(source="is_superuser")

    class Meta:
        model = User
        fields = ["id", "username", "email", "is_active", "is_site_admin", "last_login"]


class Accounts(mixins.ListModelMixin, SiteViewSet):
    """The site's accounts. Reset links are made only on its pages, so a token never leads to a password."""

    serializer_class = AccountSerializer
    queryset = accounts()

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def erase(self, request: Request, **path: int) -> Response:
        """For good, in every project. Their work stays, under the name in the reply."""
        erase_account(account := self.get_object(), by=signed_in(request))
        return Response(self.get_serializer(account).data)


class ErasureSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(PersonKind.choices, write_only=True)
    name = serializers.CharField(
        max_length=255,
        write_only=True,
        help_text="A worker's Prolific id or W- code, a member's username, or the name in the file.",
    )
    new_name = serializers.CharField(read_only=True, help_text="Their work stays under it.")
    account_erased = serializers.BooleanField(
        read_only=True, allow_null=True, help_text="For a member: false if it is in use outside the project."
    )


class Erasures(ProjectViewSet):
    """Erases one person's personal data from the project, for good. Their votes and decisions stay."""

    serializer_class = ErasureSerializer

    @extend_schema(responses={200: ErasureSerializer})
    def create(self, request: Request, **path: int) -> Response:
        erasure = erase(self.member, **valid(ErasureSerializer, request.data))
        name_subject(request, erasure.successor)
        return Response(self.get_serializer(erasure).data)
