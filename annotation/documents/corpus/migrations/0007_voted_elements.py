from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('corpus', '0006_import_is_search'),
    ]

    operations = [
        migrations.AddField(
            model_name='import',
            name='elements',
            field=models.JSONField(blank=True, default=dict, help_text="The user's answers for the names that the file has votes on."),
        ),
        migrations.AddField(
            model_name='import',
            name='unknown_elements',
            field=models.JSONField(default=list, help_text='Names with votes that stopped the import, until `elements` answers for them.'),
        ),
    ]
