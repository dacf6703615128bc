from django.db import migrations


class Migration(migrations.Migration):
    dependencies = (("library", "0008_set_not_null"),)
    operations = (migrations.RemoveConstraint("book", "book_has_copies"),)
