"""What lets a campaign's workers answer side by side. Each lock lasts until the transaction ends.

They are taken in this order, so that nobody can wait in a circle:

1. The campaign. Workers share it, and an admin's change has it alone.
2. A voter, which guards their tasks, votes and leases in every campaign.
3. The campaign's items, for whoever deals them or judges them.
4. Tasks' rows.
5. Questions, in order of id.
6. The campaign's row, which an answer updates last.

The first three are PostgreSQL's advisory locks: unlike a row's, they can be shared without keeping an admin
waiting for ever. SQLite needs none, since it runs one transaction at a time.
"""

from django.db import connection

from annotation.crowd import sql

CAMPAIGN, VOTER, ITEMS = 1, 2, 3
# An advisory lock's number has 32 bits.
NUMBERS = 2**31


def own_campaign(campaign_id: int) -> None:
    _take("pg_advisory_xact_lock", CAMPAIGN, campaign_id)


def share_campaign(campaign_id: int) -> None:
    _take("pg_advisory_xact_lock_shared", CAMPAIGN, campaign_id)


def own_voter(voter_id: int) -> None:
    _take("pg_advisory_xact_lock", VOTER, voter_id)


def own_items(campaign_id: int) -> None:
    _take("pg_advisory_xact_lock", ITEMS, campaign_id)


def own_items_if_free(campaign_id: int) -> bool:
    return _take("pg_try_advisory_xact_lock", ITEMS, campaign_id)


def _take(function: str, kind: int, number: int) -> bool:
    if connection.vendor != "postgresql":
        return True
    return bool(
        sql.rows(f"SELECT {function}(%(kind)s, %(number)s)", kind=kind, number=number % NUMBERS)[0][0]
    )
