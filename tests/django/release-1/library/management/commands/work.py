import signal

from django.core.management.base import BaseCommand
from library.models import Book


class Command(BaseCommand):
    help = "Writes and reads a book, as this release knows books, and stays up."

    def handle(self, *args, **options):
        Book.objects.create(title="Emma").refresh_from_db()
        print("working", flush=True)
        signal.pause()
