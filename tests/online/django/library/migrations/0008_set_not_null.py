from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("library", "0007_validate_check"),)
    operations = (migrations.AlterField("book", "copies", models.IntegerField(db_default=1)),)
