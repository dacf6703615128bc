from django.db import migrations


class Migration(migrations.Migration):
    dependencies = (("library", "0010_unshelved_index"),)
    operations = (migrations.RunSQL("UPDATE book SET shelf = 0 WHERE shelf IS NULL"),)
