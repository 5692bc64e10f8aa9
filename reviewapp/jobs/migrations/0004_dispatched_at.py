from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_key_proof")]

    operations = [migrations.RenameField("job", "rung_at", "dispatched_at")]
