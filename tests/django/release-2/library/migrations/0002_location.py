from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("library", "0001_initial"),)
    operations = (migrations.AddField("book", "location", models.CharField(max_length=40, db_default="")),)
