from django.db import migrations


class Migration(migrations.Migration):
    dependencies = (("library", "0004_title_index"),)
    operations = (migrations.RemoveField("book", "shelf"),)
