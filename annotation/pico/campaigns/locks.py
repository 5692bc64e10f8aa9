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

from annotation.pico.crowd import sql

CAMPAIGN, VOTER, ITEMS = 1, 2, 3
OWN, SHARE, TRY = "pg_advisory_xact_lock", "pg_advisory_xact_lock_shared", "pg_try_advisory_xact_lock"
# An advisory lock's number has 32 bits.
NUMBERS = 2**31


def own_campaign(campaign_id: int) -> None:
    _take(_call(OWN, CAMPAIGN, campaign_id))


def own_voter(campaign_id: int, voter_id: int) -> None:
    _take(_call(SHARE, CAMPAIGN, campaign_id), _call(OWN, VOTER, voter_id))


def own_items(campaign_id: int) -> None:
    _take(_call(SHARE, CAMPAIGN, campaign_id), _call(OWN, ITEMS, campaign_id))


def own_items_if_free(campaign_id: int) -> bool:
    return _take(_call(SHARE, CAMPAIGN, campaign_id), _call(TRY, ITEMS, campaign_id))


def _call(function: str, kind: int, number: int) -> str:
    return f"{function}({kind}, {number % NUMBERS})"


def _take(*calls: str) -> bool:
    """In their order. Returns the last one's answer."""
    return connection.vendor != "postgresql" or bool(sql.rows(f"SELECT {', '.join(calls)}")[0][-1])
