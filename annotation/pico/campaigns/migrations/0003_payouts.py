import annotation.pico.campaigns.models
import django.core.validators
import django.db.models.deletion
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('campaigns', '0002_answers_side_by_side'),
    ]

    operations = [
        migrations.RemoveField(
            model_name='campaign',
            name='reserved',
        ),
        migrations.AddField(
            model_name='campaign',
            name='fee_percent',
            field=models.PositiveSmallIntegerField(default=34, help_text="What it adds to the workers' pay, with any tax. Prolific adds about a third, and more for companies. Use 0 if you pay workers yourself.", validators=[django.core.validators.MaxValueValidator(200)], verbose_name="Platform's fee, in percent"),
        ),
        migrations.AddField(
            model_name='campaign',
            name='predates_ledger',
            field=models.BooleanField(default=False, help_text='Workers earned in it before payouts were recorded, and may have been paid.'),
        ),
        migrations.AddField(
            model_name='campaign',
            name='promised',
            field=models.DecimalField(decimal_places=4, default=Decimal('0'), help_text='What `spent` would be if every task that was handed out were answered.', max_digits=15),
        ),
        migrations.AlterField(
            model_name='campaign',
            name='budget',
            field=models.DecimalField(blank=True, decimal_places=2, help_text='The most that the answers may cost, with the fee. A paid campaign needs one.', max_digits=10, null=True, validators=[django.core.validators.MinValueValidator(0)]),
        ),
        migrations.AlterField(
            model_name='campaign',
            name='consent',
            field=models.TextField(default='You will read sentences from summaries of medical trials, and answer a yes or no question about each. Some describe illness or death.\n\nWe keep your answers, how long each took and, if you came from Prolific, the ids that it sends. A cookie remembers where you stopped. The answers train software that helps to review research, and may be shared without your ids.\n\nSome sentences are checks whose answer we know. If you miss many, or answer too fast to have read, your work is paused, and the organiser decides on its pay. Taking part is your choice, and you may stop at any time.', max_length=20000, verbose_name='Consent text'),
        ),
        migrations.AlterField(
            model_name='campaign',
            name='screen_out_code',
            field=models.CharField(default=annotation.pico.campaigns.models.new_code, help_text='For those who fail the test twice. Prolific needs both codes.', max_length=40, validators=[django.core.validators.RegexValidator('\\A[A-Za-z0-9_-]+\\Z', 'Use letters and digits alone: the code, not the whole link.')], verbose_name='Screen-out code'),
        ),
        migrations.AlterField(
            model_name='campaign',
            name='spent',
            field=models.DecimalField(decimal_places=4, default=Decimal('0'), help_text="The sum of its workers' earnings.", max_digits=15),
        ),
        migrations.AlterField(
            model_name='task',
            name='stage',
            field=models.CharField(choices=[('instructions', 'Instructions'), ('practice', 'Practice'), ('test', 'Test'), ('second-test', 'Second test'), ('labelling', 'Labelling'), ('screened-out', 'Screened out')], max_length=12),
        ),
        migrations.AlterField(
            model_name='worker',
            name='stage',
            field=models.CharField(choices=[('instructions', 'Instructions'), ('practice', 'Practice'), ('test', 'Test'), ('second-test', 'Second test'), ('labelling', 'Labelling'), ('screened-out', 'Screened out')], default='instructions', max_length=12),
        ),
        migrations.CreateModel(
            name='Payout',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('withheld', models.BooleanField(default=False, help_text='An admin has decided not to pay it.')),
                ('is_downloaded', models.BooleanField(default=False, help_text="Until then its workers' ids must stay.")),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('campaign', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='payouts', to='campaigns.campaign')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Payment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('amount', models.DecimalField(decimal_places=2, max_digits=12)),
                ('through_prolific', models.BooleanField(help_text="It stays so when the worker's id is erased.")),
                ('worker', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='payments', to='campaigns.worker')),
                ('payout', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='payments', to='campaigns.payout')),
            ],
            options={
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(fields=('payout', 'worker'), name='one_payment_per_worker')],
            },
        ),
    ]
