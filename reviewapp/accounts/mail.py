"""Plain-text mail, where PICOLIGHT_MAIL_URL names a server."""

import logging
import ssl
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string

logger = logging.getLogger(__name__)
_sender = ThreadPoolExecutor(1, "mail")


def is_set_up() -> bool:
    return bool(settings.EMAIL_HOST)


def compose(to: str, subject: str, template: str, **context: Any) -> EmailMessage:
    """Renders a message. Its template puts `site` before each path, since a Host header can be forged."""
    body = render_to_string(template, {"site": settings.PUBLIC_URL, **context})
    return EmailMessage(" ".join(subject.split()), body, to=[to])


def send(message: EmailMessage) -> bool:
    """Sends a message, and returns whether the server took it."""
    try:
        return bool(message.send())
    except ssl.SSLCertVerificationError as error:
        logger.error(
            "Mail was not sent, since the server's certificate is not trusted (%s). Check the host in "
            "PICOLIGHT_MAIL_URL. If your institution signs its own certificates, set SSL_CERT_FILE.",
            error.verify_message,
        )
    except (OSError, ValueError) as error:
        # Not the error's text, which may quote the recipient.
        logger.error("Mail was not sent (%s). Check PICOLIGHT_MAIL_URL.", type(error).__name__)
    return False


def send_later(message: EmailMessage) -> None:
    """Sends in the background, so that the time that a page takes does not show whether it sent anything."""
    _sender.submit(send, message)
