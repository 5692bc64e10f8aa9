"""Counts earlier campaigns' money from their workers' rounded totals. Older archives get the same."""

from decimal import ROUND_UP, Decimal

from django.db import migrations
from django.db.models import Count, Q


def upgrade_project(apps, project_id):
    def total(pay):
        return sum(amount.quantize(Decimal("0.01"), ROUND_UP) for amount in pay)

    for campaign in apps.get_model("campaigns.Campaign").objects.filter(project=project_id):
        real = Q(tasks__stage="labelling")
        workers = campaign.workers.order_by().values_list("id", "pay_per_answer").annotate(
            answered=Count("tasks__answered_at", filter=real), dealt=Count("tasks", filter=real)
        )
        campaign.spent = total(rate * answered for _, rate, answered, _ in workers)
        campaign.promised = total(rate * dealt for _, rate, _, dealt in workers)
        campaign.predates_ledger = campaign.spent > 0
        # Its next assessment withholds the votes of those who failed the checks.
        campaign.stale |= campaign.workers.exclude(paused_because="").exists()
        campaign.save(update_fields=["spent", "promised", "predates_ledger", "stale"])


def upgrade(apps, schema_editor):
    for project_id in apps.get_model("projects.Project").objects.values_list("id", flat=True):
        upgrade_project(apps, project_id)


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0003_payouts")]

    operations = [migrations.RunPython(upgrade, migrations.RunPython.noop)]
