from django.contrib.postgres.operations import RemoveIndexConcurrently
from django.db import migrations


class Migration(migrations.Migration):
    atomic = False
    dependencies = (("library", "0011_backfill_shelf"),)
    operations = (RemoveIndexConcurrently("book", "book_unshelved"),)
