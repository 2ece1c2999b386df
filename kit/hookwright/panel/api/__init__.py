"""The REST API."""

from hookwright.panel.api import deliveries, events, operating, webhooks

ROUTERS = (webhooks.router, deliveries.router, events.publishing, events.catalogue, *operating.ROUTERS)
