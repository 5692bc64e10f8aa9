from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.pico.campaigns import dashboard, exports, joining, known_answers, lifecycle, moderation, pay
from annotation.pico.campaigns.forms import MAX_ID
from annotation.pico.campaigns.models import Campaign, KnownAnswer, Payment, Payout, State, Use
from annotation.pico.crowd.api import QuestionsForMembers
from annotation.pico.crowd.models import Ruling
from annotation.projects.api_base import AnyAccept, ElementKey, InProject, ProjectViewSet, valid


class CampaignSerializer(serializers.ModelSerializer):
    elements = ElementKey(many=True, read_only=True)
    spent = serializers.DecimalField(max_digits=15, decimal_places=2, read_only=True)
    cost = serializers.DecimalField(15, 2, read_only=True, help_text="`spent`, with the platform's fee.")
    link = serializers.SerializerMethodField(help_text="Null once it is revoked.")
    prolific_link = serializers.SerializerMethodField()
    figures = serializers.SerializerMethodField(help_text="By element: sentences, finished and alpha.")

    class Meta:
        model = Campaign
        read_only_fields = ["state", "ready", "paid_answers"]
        fields = ["id", *lifecycle.SETTINGS, *read_only_fields]
        fields += ["elements", "spent", "cost", "link", "prolific_link", "figures"]

    def get_link(self, campaign: Campaign) -> str | None:
        return joining.joining_link(self.context["request"], campaign)

    def get_prolific_link(self, campaign: Campaign) -> str | None:
        return joining.prolific_link(self.context["request"], campaign)

    def get_figures(self, campaign: Campaign) -> dict[str, Any]:
        latest = campaign.checkpoints.last()
        return latest.elements if latest else {}


class NewCampaignSerializer(CampaignSerializer):
    elements = ElementKey(many=True, allow_empty=False)
    imports = InProject("imports", many=True, required=False, write_only=True)
    documents = InProject("documents", many=True, required=False, write_only=True)
    at_most = serializers.IntegerField(min_value=1, max_value=10**7, required=False, write_only=True)

    class Meta(CampaignSerializer.Meta):
        fields = [*CampaignSerializer.Meta.fields, "imports", "documents", "at_most"]


class StateSerializer(serializers.Serializer):
    state = serializers.ChoiceField(State.choices)


class ReliabilitySerializer(serializers.Serializer):
    element = serializers.CharField(source="element.key")
    sensitivity = serializers.FloatField()
    specificity = serializers.FloatField()


class WorkerReportSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="worker.id")
    name = serializers.CharField(source="worker.name")
    status = serializers.CharField(help_text="A stage, or finished, paused, excluded or screened-out.")
    paused_because = serializers.CharField(source="worker.paused_because")
    test_score = serializers.IntegerField(source="worker.test_score", allow_null=True)
    answers = serializers.IntegerField(source="balance.answers")
    earned = serializers.DecimalField(14, 2, source="balance.earned")
    paid = serializers.DecimalField(14, 2, source="balance.paid")
    withheld = serializers.DecimalField(14, 2, source="balance.withheld")
    owed = serializers.DecimalField(14, 2, source="balance.owed")
    gold_answers = serializers.IntegerField(source="gold.answers")
    gold_accuracy = serializers.FloatField(source="gold.accuracy", allow_null=True)
    seconds = serializers.FloatField(allow_null=True, help_text="The median for an answer.")
    reliability = ReliabilitySerializer(many=True)


class WorkerActionSerializer(serializers.Serializer):
    action = serializers.ChoiceField(list(moderation.ACTIONS))


class PaymentSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="worker.name")

    class Meta:
        model = Payment
        fields = ["worker", "name", "amount"]


class PayoutSerializer(serializers.ModelSerializer):
    payments = PaymentSerializer(many=True)

    class Meta:
        model = Payout
        fields = ["id", "number", "created_at", "withheld", "payments"]


class NewPayoutSerializer(serializers.Serializer):
    workers = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_ID),
        required=False,
        max_length=10_000,
        help_text="Their ids. Leave it out for everyone who has not failed the checks.",
    )
    withheld = serializers.BooleanField(default=False)


class ContestedSerializer(serializers.Serializer):
    question = serializers.IntegerField(source="question_id")
    element = serializers.CharField(source="element.key")
    sentence = serializers.CharField(source="question.sentence.text")
    yes = serializers.IntegerField()
    no = serializers.IntegerField()
    unsure = serializers.IntegerField()
    flags = serializers.IntegerField()


class Campaigns(
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
    ProjectViewSet,
):
    """Labelling by people with no account. Only a draft can be deleted."""

    def get_serializer_class(self) -> type[CampaignSerializer]:
        return NewCampaignSerializer if self.action == "create" else CampaignSerializer

    def get_queryset(self) -> QuerySet[Campaign]:
        return self.project.campaigns.prefetch_related("elements")

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = lifecycle.create_campaign(self.project, **serializer.validated_data)

    def perform_update(self, serializer: Any) -> None:
        lifecycle.change_campaign(serializer.instance, **serializer.validated_data)

    def perform_destroy(self, instance: Campaign) -> None:
        lifecycle.delete_draft(instance)

    @extend_schema(request=StateSerializer)
    @action(["POST"], detail=True)
    def state(self, request: Request, **path: int) -> Response:
        """Opens, pauses or closes it. It can open once it is `ready`."""
        lifecycle.set_state(campaign := self.get_object(), **valid(StateSerializer, request.data))
        return Response(self.get_serializer(campaign).data)

    @extend_schema(request=None, responses={200: CampaignSerializer})
    @action(["POST", "DELETE"], detail=True)
    def link(self, request: Request, **path: int) -> Response:
        """POST replaces the link, and DELETE revokes it. Those who have joined carry on."""
        lifecycle.replace_link(campaign := self.get_object(), revoke=request.method != "POST")
        return Response(self.get_serializer(campaign).data)

    @extend_schema(request=None, responses=CampaignSerializer)
    @action(["POST"], detail=True)
    def release(self, request: Request, **path: int) -> Response:
        """Frees the pay that is set aside for workers who have left. Their late answers are then lost."""
        pay.release_abandoned(campaign := self.get_object())
        return Response(self.get_serializer(campaign).data)

    @extend_schema(responses=WorkerReportSerializer(many=True))
    @action(["GET"], detail=True)
    def workers(self, request: Request, **path: int) -> Response:
        campaign = self.get_object()
        reports = dashboard.reports_on(campaign, self.paginate_queryset(dashboard.workers_of(campaign)) or [])
        return self.get_paginated_response(WorkerReportSerializer(reports, many=True).data)

    @extend_schema(request=WorkerActionSerializer, responses=WorkerReportSerializer)
    @action(["POST"], detail=True, url_path="workers/<int:worker_id>")
    def worker(self, request: Request, worker_id: int, **path: int) -> Response:
        campaign = self.get_object()
        worker = get_object_or_404(campaign.workers, id=worker_id)
        moderation.ACTIONS[valid(WorkerActionSerializer, request.data)["action"]](worker)
        return Response(WorkerReportSerializer(dashboard.reports_on(campaign, [worker])[0]).data)

    @extend_schema(methods=["GET"], responses=PayoutSerializer(many=True))
    @extend_schema(methods=["POST"], request=NewPayoutSerializer, responses={201: PayoutSerializer})
    @action(["GET", "POST"], detail=True, url_path="payouts", url_name="payouts")
    def ledger(self, request: Request, **path: int) -> Response:
        """POST enters what is owed in the ledger. Pay from its reply or its sheet."""
        campaign = self.get_object()
        entries = campaign.payouts.prefetch_related("payments__worker")
        if request.method != "POST":
            return self.paged(PayoutSerializer, entries)
        given = valid(NewPayoutSerializer, request.data)
        workers = None if "workers" not in given else list(campaign.workers.filter(id__in=given["workers"]))
        if workers is not None and len(workers) < len(set(given["workers"])):
            raise serializers.ValidationError({"workers": ["Some of these are not this campaign's workers."]})
        made = pay.record_payout(campaign, workers, given["withheld"])
        return Response(PayoutSerializer(entries.get(id=made.id)).data, status.HTTP_201_CREATED)

    @extend_schema(request=None, responses={204: None})
    @action(["DELETE"], detail=True, url_path="payouts/<int:payout_id>")
    def payout(self, request: Request, payout_id: int, **path: int) -> Response:
        """Takes it back, so that its amounts are owed again."""
        pay.take_back(get_object_or_404(self.get_object().payouts, id=payout_id))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses={(200, "text/csv"): str})
    @action(["GET"], True, "payouts/<int:payout_id>/sheet", content_negotiation_class=AnyAccept)
    def payout_sheet(self, request: Request, payout_id: int, **path: int) -> StreamingHttpResponse:
        """In Prolific's bulk bonus format."""
        return exports.export_payout(get_object_or_404(self.get_object().payouts, id=payout_id))

    @extend_schema(responses=ContestedSerializer(many=True))
    @action(["GET"], detail=True)
    def contested(self, request: Request, **path: int) -> Response:
        """The questions that wait for a ruling."""
        return self.paged(ContestedSerializer, moderation.contested_items(self.get_object()))

    @extend_schema(
        parameters=[OpenApiParameter("sheet", location="path", enum=list(exports.SHEETS))],
        responses={(200, "text/csv"): str},
    )
    @action(["GET"], detail=True, url_path="export/<slug:sheet>", content_negotiation_class=AnyAccept)
    def export(self, request: Request, sheet: str, **path: int) -> StreamingHttpResponse:
        return exports.export(self.get_object(), sheet)


class RulingSerializer(serializers.Serializer):
    ruling = serializers.ChoiceField(Ruling.choices, allow_blank=True, help_text="Empty takes it back.")


class Questions(QuestionsForMembers):
    # A ruling also changes the campaigns that ask the question, so this app adds it.
    @extend_schema(request=RulingSerializer, responses=RulingSerializer)
    @action(["POST"], detail=True)
    def rule(self, request: Request, **path: int) -> Response:
        """An admin's answer, which ends the asking and overrides the votes from the next snapshot on."""
        moderation.rule(self.get_object(), **(given := valid(RulingSerializer, request.data)))
        return Response(given)


class KnownAnswerSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    element = ElementKey()
    text = serializers.CharField()
    is_yes = serializers.BooleanField()
    use = serializers.ChoiceField(Use.choices, default=Use.GOLD)
    explanation = serializers.CharField(default="", allow_blank=True)
    question = serializers.IntegerField(source="question_id", read_only=True, allow_null=True)


class KnownAnswerFileSerializer(serializers.Serializer):
    file = serializers.FileField()
    use = serializers.ChoiceField(Use.choices, default=Use.GOLD, help_text="For rows that give none.")
    element = ElementKey(required=False, help_text="For rows that give none.")


class KnownAnswers(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.DestroyModelMixin, ProjectViewSet):
    """Gold, test, practice and example sentences. Sending one again replaces its answer and use."""

    serializer_class = KnownAnswerSerializer

    def get_queryset(self) -> QuerySet[KnownAnswer]:
        return KnownAnswer.objects.filter(element__project=self.project).select_related("element")

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = known_answers.add(**serializer.validated_data)

    def perform_destroy(self, instance: KnownAnswer) -> None:
        known_answers.remove(instance)

    @extend_schema(request=KnownAnswerFileSerializer, responses={201: KnownAnswerSerializer(many=True)})
    @action(["POST"], detail=False, parser_classes=[MultiPartParser], pagination_class=None)
    def upload(self, request: Request, **path: int) -> Response:
        stored = known_answers.upload(self.project, **valid(KnownAnswerFileSerializer, request.data, self))
        return Response(KnownAnswerSerializer(stored, many=True).data, status.HTTP_201_CREATED)
