from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("library", "0002_location"), migrations.swappable_dependency(settings.AUTH_USER_MODEL))
    operations = (
        migrations.CreateModel(
            "Review",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("book", models.ForeignKey("library.Book", models.CASCADE)),
                ("reader", models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)),
                ("stars", models.PositiveSmallIntegerField()),
            ],
        ),
    )
