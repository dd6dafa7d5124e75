"""These tests need opensm, ibsim and infiniband-diags on this host, and fail without them."""

import pytest

from support.simulator import Fabric, Simulator


@pytest.fixture
def simulator():
    """Four hosts with two rails in two units, and two hosts for subnet managers, of which none runs yet."""
    with Simulator(Fabric(hosts=4, rails=2, managers=2, hosts_per_unit=2)) as running:
        yield running
