import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0002_presence_and_progress'),
        ('projects', '0002_totals'),
        ('training', '0002_chunk'),
    ]

    operations = [
        migrations.AddField(
            model_name='modelversion',
            name='is_decided',
            field=models.BooleanField(default=False, help_text='An admin has since chosen the live model for one of its elements.'),
        ),
        migrations.CreateModel(
            name='Comparison',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('versions', models.JSONField(default=list)),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='jobs.job')),
                ('project', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='projects.project')),
            ],
        ),
    ]
