"""Routes that publish events, and that describe them."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from hookwright.dispatch import Invalid, Outbox, Refusal
from hookwright.dispatch.drafts import Draft
from hookwright.outgoing import encode
from hookwright.panel import shapes
from hookwright.panel.api.access import OperatorRoute, Owner, keyed_router
from hookwright.panel.api.problems import documented
from hookwright.panel.shapes import EventType, Listing
from hookwright.panel.web import ThePanel, panel_of

MAX_BATCH = 1000


class PublishingRoute(OperatorRoute):
    max_body = 32 * 2**20


publishing = keyed_router("Events", PublishingRoute)
catalogue = keyed_router("Events")

_PAYLOAD = {"type": "object", "description": "An event's payload, as the contract describes it."}
_PAYLOADS = {"anyOf": [_PAYLOAD, {"type": "array", "items": _PAYLOAD, "maxItems": MAX_BATCH}]}


class Published(BaseModel):
    id: str
    type: str
    duplicate: bool = Field(description="The id was published before, so nothing more is sent.")
    deliveries: list[str] = Field(description="The ids of the new deliveries.")


class PublishedBatch(BaseModel):
    data: list[Published]


class EventTypeInFull(EventType):
    sample: Any = Field(description="A valid payload; null if none can be made.")


@publishing.post(
    "/events",
    status_code=202,
    response_model=Published | PublishedBatch,
    responses=documented(409, 429),
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _PAYLOADS}}}},
)
async def publish(
    request: Request,
    owner: Owner,
    event: Annotated[str | None, Query(min_length=1, description="The type, where the payload does not say.")] = None,
    id: Annotated[str | None, Query(min_length=1, description="A single event's id, in place of its own.")] = None,
) -> Response:
    """Store one payload, or an array of them, all or none. They are on disk before the answer.

    A missing id or time is filled in. An id that was published before is not sent again. For the operator's key.
    """
    outbox, body = panel_of(request).outbox, await request.json()
    answer = await run_in_threadpool(_publish, outbox, body, owner, event, id)
    return Response(encode(answer), 202, media_type="application/json")


def _publish(outbox: Outbox, body: Any, owner: str, event: str | None, event_id: str | None) -> Any:
    batch = isinstance(body, list)
    if batch and len(body) > MAX_BATCH:
        raise Invalid(f"a batch may hold at most {MAX_BATCH:,} events. Split it.", "body")
    if batch and event_id is not None:
        raise Invalid("`id` is for a single event. In a batch, put each id in its payload.", "id")
    drafts: list[Draft] = []
    try:
        for payload in body if batch else [body]:
            if not isinstance(payload, dict):
                raise Invalid("the payload must be a JSON object.", "payload")
            drafts.append(outbox.draft(payload, event=event, id=event_id))
    except Refusal as error:
        error.args, error.index = (str(error).replace("(--event)", "with ?event="),), len(drafts) if batch else None
        raise
    results = [
        {"id": each.id, "type": each.event, "duplicate": each.duplicate, "deliveries": each.deliveries}
        for each in outbox.publish_many(drafts, owner=owner)
    ]
    return {"data": results} if batch else results[0]


@catalogue.get("/event-types")
def list_event_types(panel: ThePanel) -> Listing[EventType]:
    """The event catalogue."""
    return shapes.event_types(panel.catalogue)


@catalogue.get("/event-types/{type:path}", responses=documented(404))
def get_event_type(panel: ThePanel, type: str) -> EventTypeInFull:
    event, (_, group) = panel.catalogue.event(type), panel.catalogue.group_of(type)
    return EventTypeInFull(type=type, group=group, description=event.description, sample=panel.catalogue.sample(type))
