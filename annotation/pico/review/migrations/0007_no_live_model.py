from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('review', '0006_undoable_work'),
    ]

    operations = [
        migrations.AlterField(
            model_name='livemodel',
            name='version',
            field=models.PositiveIntegerField(help_text='None is no model, not even the starter.', null=True),
        ),
    ]
