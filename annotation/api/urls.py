from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from annotation.api import (
    accounts,
    archives,
    audit,
    campaigns,
    concepts,
    corpus,
    crowd,
    dual_review,
    duplicates,
    evidence,
    jobs,
    known_answers,
    living,
    projects,
    review,
    screening,
    screening_reports,
    search,
    studies,
    training,
)
from reviewapp.accounts.rates import READING_SCHEMA

router = SimpleRouter(use_regex_path=False)
router.register("projects", projects.Projects, "project")
router.register("restorations", archives.Restorations, "restorations")
router.register("accounts", accounts.Accounts, "accounts")
router.register("audit", audit.SiteLog, "site-audit")
for name, viewset in {
    "elements": projects.Elements,
    "members": projects.Members,
    "imports": corpus.Imports,
    "pubmed-fetches": living.Fetches,
    "saved-searches": living.SavedSearches,
    "questions": crowd.Questions,
    "campaigns": campaigns.Campaigns,
    "known-answers": known_answers.KnownAnswers,
    "snapshots": crowd.Snapshots,
    "models": training.Models,
    "documents": review.Documents,
    "dual-review": dual_review.DualReviews,
    "duplicates": duplicates.Duplicates,
    "studies": studies.Studies,
    "exports": evidence.Exports,
    "search": search.Search,
    "archives": archives.Archives,
    "reviews": screening.Reviews,
    "contributors": archives.Contributors,
    "vocabulary": concepts.Vocabularies,
    "links": concepts.Links,
    "corrections": concepts.Corrections,
    "jobs": jobs.Jobs,
    "audit": audit.ProjectLog,
    "erasures": accounts.Erasures,
}.items():
    router.register(f"projects/<int:project_id>/{name}", viewset, name)
router.register("projects/<int:project_id>/imports", duplicates.ImportUndoing, "import")
router.register("projects/<int:project_id>/reviews", screening_reports.ReviewReports, "reports")

urlpatterns = [
    path("v1/", include((router.urls, "api"))),
    path("schema/", READING_SCHEMA.limit(SpectacularAPIView.as_view()), name="api-schema"),
    path("docs/", login_not_required(TemplateView.as_view(template_name="api/docs.html")), name="api-docs"),
]
