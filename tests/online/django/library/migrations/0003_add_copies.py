from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("library", "0002_title_index"),)
    operations = (migrations.AddField("book", "copies", models.IntegerField(null=True)),)
