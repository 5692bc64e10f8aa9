from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("review", "0008_decisions_by_place")]

    operations = [
        migrations.RenameModel("Opening", "HighlightRequest"),
        migrations.AlterField(
            "highlightrequest",
            "document",
            models.OneToOneField("corpus.document", models.CASCADE, related_name="highlight_request"),
        ),
    ]
