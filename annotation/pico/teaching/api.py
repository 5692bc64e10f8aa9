from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.documents.corpus.models import Sentence
from annotation.pico.teaching import answers, checking, services
from annotation.pico.teaching.models import CheckAbstract, Prompt, Said
from annotation.projects.api_base import JobSerializer, ProjectViewSet, valid
from annotation.projects.models import Element, Role


def _id() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=2**63 - 1)


class SpansField(serializers.ListField):
    """Half-open [start, end] pairs, in code points of the text."""

    def __init__(self, **options: object) -> None:
        pair = serializers.ListField(child=serializers.IntegerField(), min_length=2, max_length=2)
        super().__init__(child=pair, max_length=answers.MOST_SPANS, **options)  # type: ignore[arg-type]


class PromptSerializer(serializers.ModelSerializer):
    text = serializers.CharField(source="sentence.text")
    spans = SpansField()

    class Meta:
        model = Prompt
        fields = ["sentence", "text", "spans", "is_about_words"]


class TeacherAnswerSerializer(serializers.Serializer):
    sentence = _id()
    said = serializers.ChoiceField(Said.choices)
    spans = SpansField(default=list)


class AnswerIdSerializer(serializers.Serializer):
    id = _id()


class CheckAbstractSerializer(serializers.ModelSerializer):
    text = serializers.CharField(source="document.text")
    spans = SpansField()

    class Meta:
        model = CheckAbstract
        fields = ["document", "text", "spans", "marked_at"]


class MarksSerializer(serializers.Serializer):
    document = _id()
    spans = SpansField()


class EstimateSerializer(serializers.Serializer):
    value = serializers.FloatField()
    low = serializers.FloatField()
    high = serializers.FloatField()


class AccuracySerializer(serializers.Serializer):
    precision = EstimateSerializer(allow_null=True)
    recall = EstimateSerializer()
    f1 = EstimateSerializer()


class VersionCheckSerializer(serializers.Serializer):
    number = serializers.IntegerField()
    answers = serializers.IntegerField(allow_null=True)
    is_live = serializers.BooleanField()
    accuracy = AccuracySerializer(allow_null=True, help_text="Null where there are too few to tell.")
    against_live = serializers.CharField(help_text="better, worse, unclear, or empty.")


class CheckSerializer(serializers.Serializer):
    abstracts = serializers.IntegerField()
    with_spans = serializers.IntegerField()
    unmarked = serializers.IntegerField()
    is_enough = serializers.BooleanField()
    advice = serializers.CharField()
    versions = VersionCheckSerializer(many=True)


class Teaching(ProjectViewSet):
    """The Teach page's steps, by an element's id. Giving an element its `ask` starts the first guesses."""

    serializer_class = CheckSerializer
    roles = dict.fromkeys(["retrieve", "prompts", "answer", "undo", "sample", "mark", "learn"], Role.REVIEWER)

    def get_queryset(self) -> QuerySet[Element]:
        return self.project.elements.all()

    def retrieve(self, request: Request, **path: int) -> Response:
        """How each of the element's models does on the marked sample, with 90% intervals."""
        return Response(CheckSerializer(checking.check_of(self.get_object())).data)

    @extend_schema(responses=PromptSerializer(many=True))
    @action(["GET"], detail=True)
    def prompts(self, request: Request, **path: int) -> Response:
        """The sentences that wait for an answer, the most useful first."""
        return self.paged(PromptSerializer, answers.open_prompts(self.get_object()))

    @extend_schema(request=TeacherAnswerSerializer, responses={201: AnswerIdSerializer})
    @action(["POST"], detail=True)
    def answer(self, request: Request, **path: int) -> Response:
        element, given = self.get_object(), valid(TeacherAnswerSerializer, request.data)
        sentence = get_object_or_404(Sentence, id=given["sentence"], document__project=self.project)
        stored = answers.answer(element, self.member.user, sentence, given["said"], given["spans"])
        services.start_if_due(element)
        return Response({"id": stored.id}, status.HTTP_201_CREATED)

    @extend_schema(request=AnswerIdSerializer, responses={204: None})
    @action(["POST"], detail=True)
    def undo(self, request: Request, **path: int) -> Response:
        """Takes back one of your own answers."""
        answers.undo_answer(
            self.get_object(), self.member.user, valid(AnswerIdSerializer, request.data)["id"]
        )
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=CheckAbstractSerializer(many=True))
    @action(["GET"], detail=True)
    def sample(self, request: Request, **path: int) -> Response:
        """The abstracts that check the models. Mark them in this order, so that they stay a random sample."""
        return self.paged(CheckAbstractSerializer, checking.sample_of(self.get_object()))

    @extend_schema(request=MarksSerializer)
    @action(["POST"], detail=True)
    def mark(self, request: Request, **path: int) -> Response:
        """Gives all the spans of one of the sample's abstracts."""
        element, given = self.get_object(), valid(MarksSerializer, request.data)
        checking.mark(element, self.member.user, given["document"], given["spans"])
        return self.retrieve(request)

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(["POST"], detail=True)
    def learn(self, request: Request, **path: int) -> Response:
        """Retrains now or, with fewer than ten yeses, guesses again."""
        return Response(JobSerializer(services.start_now(self.get_object())).data, status.HTTP_202_ACCEPTED)
