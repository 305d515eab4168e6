import asyncio
from uuid import uuid4

import pytest

from metaevo.orchestration.server import PrefectHome, environment
from metaevo.orchestration.server_main import events_are_queued

pytestmark = pytest.mark.xdist_group("prefect")


def test_an_event_counts_as_queued_until_every_consumer_has_taken_it(tmp_path):
    """`events_are_queued` reads private attributes of Prefect. This fails if an upgrade removes or changes them."""

    async def publish_and_consume():
        from prefect.server.events.messaging import create_event_publisher
        from prefect.server.events.schemas.events import Event
        from prefect.server.utilities.messaging.memory import Topic

        topic = Topic.by_name("events")
        first, second = topic.subscribe(), topic.subscribe()
        try:
            assert not events_are_queued()
            event = Event(
                id=uuid4(), occurred="2026-01-01T00:00:00Z", event="test", resource={"prefect.resource.id": "test"}
            )
            async with create_event_publisher() as publisher:
                await publisher.publish_event(event.receive())
            assert events_are_queued()
            await first.get()
            assert events_are_queued()
            await second.get()
            assert not events_are_queued()
        finally:
            topic.unsubscribe(first)
            topic.unsubscribe(second)

    with environment(PrefectHome(tmp_path)):
        asyncio.run(asyncio.wait_for(publish_and_consume(), 120))
