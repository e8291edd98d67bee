"""What a webhook is sent for one log entry: a body, and headers that sign it as Standard Webhooks specifies."""

import base64
import hmac
import html

import msgspec

from fairmark.core.oversight import log, notices
from fairmark.model import events
from fairmark.model.events import Entry, Event
from fairmark.model.webhooks import Webhook


def body(webhook: Webhook, entry: Entry) -> bytes:
    if webhook.format == "slack":
        # Slack reads mentions and links between < and >, and with mrkdwn off it reads nothing else.
        text = html.escape(_summary(entry), quote=False)
        return msgspec.json.encode({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False})
    logged = log.log_entry(entry)
    return msgspec.json.encode({"type": logged.kind, "timestamp": logged.at, "text": _summary(entry), "data": logged})


def headers(webhook: Webhook, entry: Entry, body: bytes, timestamp: int) -> dict[str, str]:
    message_id = f"msg_{webhook.id}_{entry.seq}"
    key = base64.b64decode(webhook.secret.removeprefix("whsec_"))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "user-agent": "fairmark",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _summary(entry: Entry) -> str:
    event = entry.event
    if events.kind_of(event) in notices.KINDS:
        return f"Notice to {event.agent}: {notices.notice(entry).text}"
    return _news(event)


def _news(event: Event) -> str:
    match event:
        case events.AlertRaised(alert=alert):
            return f"{alert.severity.capitalize()}: {alert.message} {alert.advice}"
        case events.AlertResolved(alert=alert):
            return f"Resolved: {alert.message}"
        case events.IncidentOpened():
            scope = " and ".join(filter(None, [event.provider, event.task_type])) or "the whole fleet"
            return f"Incident {event.incident_id} has begun, for {scope}. Its failures are excused."
        case events.IncidentEnded():
            return f"Incident {event.incident_id} is over."
        case events.IncidentWithdrawn():
            return f"Incident {event.incident_id} is withdrawn, and its failures count again."
        case events.Recorded():
            return f"Outcome of {event.agent}: {event.report.outcome}."
    said = notices.describe(event)
    return f"{event.agent}: {said}" if event.agent else said
