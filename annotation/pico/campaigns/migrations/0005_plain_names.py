from decimal import Decimal

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("campaigns", "0004_earlier_earnings")]

    operations = [
        migrations.RenameModel("Weighing", "CrowdFit"),
        migrations.RemoveIndex("item", "next_item"),
        migrations.RemoveIndex("item", "contested_items"),
        migrations.RenameField("item", "wave", "priority"),
        migrations.RenameField("item", "lap", "vote_round"),
        migrations.RenameField("item", "lot", "tie_break"),
        migrations.RenameField("item", "contested_at", "contested_probability"),
        migrations.AddIndex(
            "item",
            models.Index(
                fields=["campaign", "element", "priority", "vote_round", "tie_break"],
                condition=models.Q(done=False),
                name="next_item",
            ),
        ),
        migrations.AddIndex(
            "item",
            models.Index(
                fields=["campaign", "question"],
                condition=models.Q(contested_probability__isnull=False),
                name="contested_items",
            ),
        ),
        migrations.RenameField("task", "dealt_at", "assigned_at"),
        migrations.AlterField(
            "task",
            "unsettled",
            models.BooleanField(default=False, help_text="The stopping rule has yet to see its answer."),
        ),
        migrations.AlterField(
            "worker",
            "judged_since",
            models.DateTimeField(auto_now_add=True, help_text="The checks ignore earlier answers."),
        ),
        migrations.AlterField(
            "campaign",
            "promised",
            models.DecimalField(
                max_digits=15,
                decimal_places=4,
                default=Decimal(0),
                help_text="What `spent` would be if every assigned task were answered.",
            ),
        ),
    ]
