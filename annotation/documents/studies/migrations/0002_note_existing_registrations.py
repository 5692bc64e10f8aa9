from itertools import islice

from django.db import migrations

from annotation.formats.citations.registry_numbers import registry_numbers


def note_existing(apps, schema_editor):
    Registration = apps.get_model("studies", "Registration")
    documents = apps.get_model("corpus", "Document").objects.values_list("id", "text", "original_fields")
    found = (
        Registration(document_id=document, number=number)
        for document, text, fields in documents.iterator(chunk_size=500)
        for number in sorted(registry_numbers(text, fields))
    )
    while batch := list(islice(found, 1000)):
        Registration.objects.bulk_create(batch, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("studies", "0001_initial")]

    operations = [migrations.RunPython(note_existing, migrations.RunPython.noop)]
