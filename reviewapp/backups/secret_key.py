"""Saves and restores the secret key that the web servers use. A command's environment may have another."""

from pathlib import Path

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.core.signing import BadSignature, Signer
from django.db import connection

from reviewapp import environment
from reviewapp.backups.console import say
from reviewapp.jobs.models import KeyProof

CONSEQUENCE = "or people are signed out and crowd workers lose their place"


def record_use() -> None:
    """Leaves a signature in the database, as proof of this web server's key."""
    signed = Signer(salt=KeyProof.SALT).sign("")
    if not KeyProof.objects.filter(signed=signed).exists():
        KeyProof.objects.update_or_create(id=1, defaults={"signed": signed})


def is_in_use(key: str) -> bool | None:
    """Whether this key made the proof, or else signed the last session. None if nothing is signed."""
    tables = connection.introspection.table_names()
    for model, column, order, salt in [
        (KeyProof, "signed", "id", KeyProof.SALT),
        (Session, "session_data", "expire_date", SessionStore().key_salt),
    ]:
        rows = model._default_manager.order_by(order).values_list(column, flat=True)
        if model._meta.db_table in tables and (signed := rows.last()):
            try:
                Signer(key=key, salt=salt, fallback_keys=[]).unsign(signed)
            except BadSignature:
                return False
            return True
    return None


def to_store() -> str:
    """The key that a backup gets: the generated one, if it is in use. One from the environment stays out."""
    given = environment.text("PICOLIGHT_SECRET_KEY")
    if given and is_in_use(given) is not False:
        return ""
    if (generated := generated_in(settings.DATA)) and is_in_use(generated) is not False:
        return generated
    say(
        "The backup has no secret key, since the app uses another than this command can see. "
        "Keep the app's PICOLIGHT_SECRET_KEY, or the file secret-key in its data folder, with the backup."
    )
    return ""


def generated_in(folder: Path) -> str:
    path = folder / environment.SECRET_KEY_FILE
    return path.read_text() if path.is_file() else ""


def restore(key: str) -> None:
    """Stores a backup's key, if it has one, and warns if the app will use the wrong one.

    Call it once the rows are in, since they show which key is right.
    """
    generated, given = settings.DATA / environment.SECRET_KEY_FILE, environment.text("PICOLIGHT_SECRET_KEY")
    if key:
        generated.touch(mode=0o600)
        generated.write_text(key)
    if is_in_use(given or generated_in(settings.DATA) or settings.SECRET_KEY):
        return
    if not key or is_in_use(key) is False:
        say(f"Set PICOLIGHT_SECRET_KEY as it was where this backup was made, {CONSEQUENCE}.")
    elif given not in ("", key):
        say(f"Set PICOLIGHT_SECRET_KEY to what {generated} now holds, {CONSEQUENCE}.")
