from django.conf import settings
from django.db import models


class Book(models.Model):
    title = models.CharField(max_length=200)
    location = models.CharField(max_length=40, db_default="")

    class Meta:
        indexes = (models.Index(fields=["title"], name="book_title"),)


class Review(models.Model):
    book = models.ForeignKey(Book, models.CASCADE)
    reader = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    stars = models.PositiveSmallIntegerField()
