from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = (("library", "0009_drop_check"),)
    operations = (
        AddIndexConcurrently(
            "book", models.Index(fields=["id"], condition=models.Q(shelf__isnull=True), name="book_unshelved")
        ),
    )
