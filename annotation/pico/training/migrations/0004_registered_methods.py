from django.db import migrations, models

import inference.spans.registry


class Migration(migrations.Migration):
    """Changes no table. The choices come from the registry, so that adding a span method needs no migration."""

    dependencies = [
        ('training', '0003_choices_and_comparisons'),
    ]

    operations = [
        migrations.AlterField(
            model_name='modelversion',
            name='method',
            field=models.CharField(choices=inference.spans.registry.method_choices, default='one-pass', max_length=20),
        ),
        migrations.AlterField(
            model_name='modelversion',
            name='backbone',
            field=models.CharField(blank=True, help_text="A name on the Hugging Face hub, or a folder on the job worker's machine. Naming one, or choosing the masked method, starts from the bare backbone.", max_length=500),
        ),
    ]
