from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('corpus', '0006_import_is_search'),
        ('projects', '0002_totals'),
        ('review', '0007_no_live_model'),
        ('undo', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name='decision',
            index=models.Index(fields=['document', 'start', 'end'], name='decisions_by_place'),
        ),
    ]
