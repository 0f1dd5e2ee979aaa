"""The virtual cards refuse what real ones would, since users try their own APDUs on them."""

import pytest

from passports import SELECT_APPLICATION, Chip
from ton import SELECT_MANAGER, SELECT_WALLET

BEGIN_PACE = "0022C1A40F800A04007F00070202040202830102"


def last_status(host, *apdus):
    return [host.call("card.transmit", apdu)["sw"] for apdu in apdus][-1]


@pytest.mark.parametrize(
    ("apdus", "status"),
    [
        (["00A4040005AA"], "6700"),
        ([SELECT_MANAGER, "80CB800002DFFF"], "6A80"),
        ([SELECT_MANAGER, "80CB800005DFFD028101"], "6A80"),
        ([SELECT_MANAGER, "80CB800005DFFF028177"], "6A80"),
        ([SELECT_MANAGER, "80CB800005DFFE028277"], "6A80"),
        ([SELECT_WALLET, "B0A00000017820"], "6F03"),
    ],
)
def test_the_ton_card(host, apdus, status):
    assert last_status(host, *apdus) == status


@pytest.mark.parametrize(
    ("apdus", "status"),
    [
        (["00B0000001"], "6986"),
        ([SELECT_APPLICATION, "00B0810001"], "6982"),
        (["0082000028" + "00" * 40 + "28"], "6985"),
        (["0088000008" + "00" * 8 + "00"], "6982"),
        (["10860000027C0000"], "6985"),
        ([BEGIN_PACE[:-2] + "03"], "6A88"),
        ([BEGIN_PACE, "10860000027C0000", "10860000027C0000"], "6A80"),
    ],
)
def test_a_passport_that_is_not_open(host, apdus, status):
    Chip(host)
    assert last_status(host, *apdus) == status


def test_a_passport_that_is_open(host):
    chip = Chip(host, activeAuthentication="none")
    apdus = ["00860000027C0000", "0088000008" + "00" * 8 + "00", "0082000001AA", "00B0810001"]
    responses = host.call("passport.transmit", chip.made["mrz"], apdus)["responses"]
    assert [response["sw"] for response in responses] == ["6985", "6D00", "6982", "9000"]


def test_a_blank_card(host):
    host.call("sim.insert", host.call("sim.create", "blank")["card"])
    assert (last_status(host, SELECT_WALLET), last_status(host, "00B0000000")) == ("6A82", "6D00")
