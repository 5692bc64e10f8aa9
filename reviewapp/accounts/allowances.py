"""So many tries in so much time. They are counted in the database, which every web process shares."""

from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from reviewapp.accounts.models import Usage


class UsedUp(Exception):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Try again in {seconds} seconds.")
        self.seconds = seconds


@dataclass(frozen=True)
class Allowance:
    name: str
    tries: int
    period: timedelta

    def spend(self, who: str) -> None:
        """Raises `UsedUp` if no try is left. Two requests at once cannot both take the last."""
        while not self._usage(who).filter(spent__lt=self.tries).update(spent=F("spent") + 1):
            if seconds := self.seconds_to_wait(who):
                raise UsedUp(seconds)
            now = timezone.now()
            Usage.objects.filter(ends_at__lte=now).delete()
            fresh = Usage(key=self._key(who), ends_at=now + self.period)
            Usage.objects.bulk_create([fresh], ignore_conflicts=True)

    def seconds_to_wait(self, who: str) -> int:
        """0 while a try is left."""
        full = self._usage(who).filter(spent__gte=self.tries).first()
        return max(1, ceil((full.ends_at - timezone.now()).total_seconds())) if full else 0

    def cool_off(self, who: str) -> bool:
        """If no try is left, makes the wait a whole period from now."""
        full = self._usage(who).filter(spent__gte=self.tries)
        return bool(full.update(ends_at=timezone.now() + self.period))

    def renew(self, who: str) -> None:
        Usage.objects.filter(key=self._key(who)).delete()

    def _usage(self, who: str) -> QuerySet[Usage]:
        return Usage.objects.filter(key=self._key(who), ends_at__gt=timezone.now())

    def _key(self, who: str) -> str:
        return salted_hmac(self.name, who, algorithm="sha256").hexdigest()
