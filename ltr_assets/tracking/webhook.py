"""Telling the user's webhook of a run that went wrong. Its address is a secret, and appears in no message."""

import html
import json
import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ltr_assets.errors import InputError
from ltr_assets.files import digest, read_json_or, write_json
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.notices import Notice
from ltr_assets.tracking.entries import dagster_url

TIMEOUT_SECONDS = 5
_LONGEST_TEXT = 3000
_WEB = ("http://", "https://")
_REFUSE_OUR_JSON = ("discord", "gchat", "workflow")
_RANDOM_NAME = re.compile(r"[0-9a-f-]{8,}")
_TRY_LATER = (408, 425, 429)


def tell(address: str, dataset: Dataset, notice: Notice) -> bool:
    """Post a notice, unless it repeats the last failure or rejection. Return False if it is worth another try."""
    news = digest(notice.outcome, _RANDOM_NAME.sub("", notice.message))
    with suppress(OSError):
        if notice.outcome != "killed" and read_json_or(_last_told(dataset), None) == news:
            return True
    status = post(address, dataset.name, notice)
    if status is not None and status < 300:
        with suppress(OSError):
            write_json(_last_told(dataset), news)
        return True
    is_final = status is not None and status < 500 and status not in _TRY_LATER
    problem = "no answer" if status is None else f"status {status}"
    remedy = " It is not sent again: check the address." if is_final else ""
    logging.getLogger(__name__).warning("Warning: the webhook did not take the message (%s).%s", problem, remedy)
    return is_final


def forget_last(dataset: Dataset) -> None:
    """After a success, the same failure is news again."""
    _last_told(dataset).unlink(missing_ok=True)


def check_webhook(address: str | None) -> None:
    if address and not address.startswith(_WEB) and _service(address) is None:
        raise InputError("The webhook is neither a web address nor one that Apprise knows. See docs/retraining.md.")


def post(address: str, dataset: str, notice: Notice) -> int | None:
    """Return the HTTP status, or None if there was no answer."""
    text = f"{dataset}: run {notice.outcome}. {notice.message}"[:_LONGEST_TEXT]
    if (service := _service(address)) is not None:
        return _notify(service, text)
    import requests

    # Slack and Mattermost show `text`. It is escaped, so that a value such as <!channel> in the user's data stays text.
    body = {"text": html.escape(text, quote=False), "dataset": dataset, "status": notice.outcome}
    body["message"] = notice.message
    if notice.run_id:
        body |= {"run_id": notice.run_id, "dagster_url": dagster_url(notice.run_id)}
    if notice.report:
        body["report"] = notice.report
    headers = {"Content-Type": "application/json"}
    with suppress(requests.RequestException, ValueError):
        options: dict[str, Any] = {"headers": headers, "timeout": TIMEOUT_SECONDS, "allow_redirects": False}
        return requests.post(address, json.dumps(body), **options).status_code
    return None


def _service(address: str) -> Any:
    """Apprise's service for the address, or None for a web address that takes our own JSON."""
    if address.startswith("http://"):  # no chat service's, which spares loading Apprise
        return None
    import apprise

    logging.getLogger("apprise").propagate = False  # it would repeat an address that it does not know
    service = apprise.Apprise.instantiate(address, asset=apprise.AppriseAsset(image_url_mask="", image_url_logo=""))
    if service is not None and address.startswith(_WEB) and not service.url().startswith(_REFUSE_OUR_JSON):
        return None
    return service


def _notify(service: Any, text: str) -> int | None:
    import apprise

    # A zero-width space keeps @everyone, <users/all> and <at> in the user's data from calling anybody.
    text = re.sub(r"(<|(?<!\w)@)", "\\1\u200b", text)[: service.body_maxlen * 3 // 4]
    result = apprise.Apprise(service).notify(text, body_format="text", log_level=logging.WARNING)
    if result:
        return 200
    said = re.search(r"error=(\d{3})", " ".join(entry.message for one in result for entry in one.logs()))
    return int(said[1]) if said else None


def _last_told(dataset: Dataset) -> Path:
    return dataset.state / "last_told.json"
