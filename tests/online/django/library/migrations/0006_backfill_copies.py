from django.db import migrations


class Migration(migrations.Migration):
    dependencies = (("library", "0005_add_check"),)
    operations = (migrations.RunSQL("UPDATE book SET copies = 1 WHERE copies IS NULL"),)
