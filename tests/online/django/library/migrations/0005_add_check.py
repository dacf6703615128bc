from django.contrib.postgres.operations import AddConstraintNotValid
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("library", "0004_set_default"),)
    operations = (
        AddConstraintNotValid(
            "book", models.CheckConstraint(condition=models.Q(copies__isnull=False), name="book_has_copies")
        ),
    )
