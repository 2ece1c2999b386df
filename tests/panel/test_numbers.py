from hookwright.panel.pages.rendering import pretty
from tests.panel.support import URL


def test_a_number_is_published_with_its_value_and_a_long_fraction_is_a_fair_setting(api, panel):
    setting = f'{{"url": "{URL}", "rate_limit": 0.10000000000000001}}'
    assert api.post("/webhooks", content=setting).json()["rate_limit"] == 0.1
    event = '{"type":"dns.zone.created","data":{"zone":"example.com","share":0.1000000000000000055}}'
    delivery = api.post("/events", content=event).json()["deliveries"][0]
    assert b":0.1000000000000000055}" in panel.outbox.deliveries.body(delivery)
    assert "0.1000000000000000055" in pretty(panel.outbox.deliveries.body(delivery))
