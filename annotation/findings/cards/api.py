from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.commands.cards import card_json
from annotation.documents.corpus.models import Document
from annotation.findings.cards.cards import card_of
from annotation.pico.review.workspace import workspace_of
from annotation.projects.api_base import ProjectViewSet
from annotation.projects.models import Role


class CardMentionSerializer(serializers.Serializer):
    start = serializers.IntegerField()
    end = serializers.IntegerField()


class CardEntrySerializer(serializers.Serializer):
    text = serializers.CharField(help_text="Its best wording.")
    score = serializers.FloatField(help_text="That of its surest mention.")
    mentions = CardMentionSerializer(many=True, help_text="Send them all to `changes/` to decide on it.")
    against = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="For an intervention: other entries' texts."
    )


class CardSerializer(serializers.Serializer):
    design = serializers.CharField(allow_null=True)
    design_from = serializers.CharField(allow_null=True, help_text="`publication types` or `text`.")
    participants = serializers.IntegerField(allow_null=True)
    entries = serializers.DictField(child=CardEntrySerializer(many=True), help_text="By element's key.")


class Cards(ProjectViewSet):
    """Trial cards. An id in a path is a document's."""

    serializer_class = CardSerializer
    roles = {"retrieve": Role.REVIEWER}

    def get_queryset(self) -> QuerySet[Document]:
        return self.project.documents.all()

    def retrieve(self, request: Request, **path: int) -> Response:
        """Someone who is assigned the abstract in a dual review gets the card of their own side."""
        workspace = workspace_of(self.member, self.get_object())
        card = card_of(self.project, workspace.document, workspace.spans)
        described = card_json(card.document.text, card.design, card.participants, card.by_key)
        return Response(CardSerializer(described).data)
