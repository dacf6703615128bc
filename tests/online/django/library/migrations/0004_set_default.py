from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("library", "0003_add_copies"),)
    operations = (migrations.AlterField("book", "copies", models.IntegerField(null=True, db_default=1)),)
