"""Tests for a host of your own, on virtual cards. Run them with `pytest test_host.py`."""

from collections.abc import Callable, Iterator

import pytest
from cardpipe import Client, errors


def pay(client: Client, pin: str, show: Callable[[str], object]) -> bytes | None:
    """The host's code, which the tests are about."""
    try:
        return client.ton.verify_pin_and_sign(data=b"5 TON", hd_index=0, pin=pin, on_tap=lambda tap: show(tap.message))
    except errors.WrongPinError as error:
        show(f"Wrong PIN. {error.data['triesLeft']} tries left.")
        return None


@pytest.fixture
def client() -> Iterator[Client]:
    with Client(simulate="ton") as client:
        yield client


def test_a_wrong_pin_is_explained(client: Client) -> None:
    shown: list[str] = []
    assert pay(client, "0000", shown.append) is None
    assert shown == ["Wrong PIN. 9 tries left."]


def test_a_lifted_card_is_asked_for_again(client: Client) -> None:
    shown: list[str] = []

    def tap_again(message: str) -> None:
        shown.append(message)
        client.sim.insert(card="default")

    client.sim.fault(remove_after=4)
    assert pay(client, "5555", tap_again)
    assert len(shown) == 1 and "again" in shown[0]
