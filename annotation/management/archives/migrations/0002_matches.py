from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('archives', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='restoration',
            name='matches',
            field=models.JSONField(default=dict, help_text='From ids in the archive to those of accounts.'),
        ),
        migrations.AlterField(
            model_name='restoration',
            name='keep_members',
            field=models.BooleanField(default=False, help_text='With their roles, once they are matched to accounts here. Otherwise you are its only member until you invite others.', verbose_name='Let its members back in'),
        ),
    ]
