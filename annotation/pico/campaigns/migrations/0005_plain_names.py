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
    ]
