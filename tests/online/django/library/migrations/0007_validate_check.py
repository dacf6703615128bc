from django.contrib.postgres.operations import ValidateConstraint
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = (("library", "0006_backfill_copies"),)
    operations = (ValidateConstraint("book", "book_has_copies"),)
