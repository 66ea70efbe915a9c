"""Telling the user's webhook of a run that went wrong. Its address is a secret, and appears in no message."""

import html
import json
import logging

from ltr_assets.store.endings import Ending
from ltr_assets.tracking.entries import dagster_url

TIMEOUT_SECONDS = 5
_LONGEST_TEXT = 3000


def post(address: str, dataset: str, ending: Ending) -> bool:
    """Whether it was delivered. `text` is what Slack, Mattermost and Google Chat show."""
    import requests

    # Escaped, so that a value such as <!channel> in the user's data stays text.
    text = html.escape(f"{dataset}: run {ending.outcome}. {ending.message}"[:_LONGEST_TEXT], quote=False)
    body = {"text": text, "dataset": dataset, "status": ending.outcome, "message": ending.message}
    if ending.run_id:
        body |= {"run_id": ending.run_id, "dagster_url": dagster_url(ending.run_id)}
    if ending.report:
        body["report"] = ending.report
    headers = {"Content-Type": "application/json"}
    try:
        answer = requests.post(
            address, json.dumps(body), headers=headers, timeout=TIMEOUT_SECONDS, allow_redirects=False
        )
        if answer.status_code < 300:
            return True
        problem = f"status {answer.status_code}"
    except (requests.RequestException, ValueError) as error:
        problem = type(error).__name__
    logging.getLogger(__name__).warning("Warning: the webhook did not take the message (%s).", problem)
    return False
