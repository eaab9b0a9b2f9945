from ipaddress import ip_network

import pytest

from jobs.policy.addresses.ip_guard import refusal

PRIVATE = ["127.0.0.1", "10.0.0.1", "192.168.1.1", "100.64.0.1", "0.0.0.0", "::1", "::", "fd00::1"]
WRAPPED = ["::ffff:127.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"]
NEVER = ["169.254.169.254", "fe80::1%eth0", "::ffff:169.254.0.1", "224.0.0.1"]


@pytest.mark.parametrize("ip", ["93.184.216.34", "2606:4700::1111", "64:ff9b::93.184.216.34"])
def test_public_addresses_are_allowed(ip):
    assert refusal(ip, named=False, allowed=[]) == ""


@pytest.mark.parametrize("ip", PRIVATE + WRAPPED)
def test_a_private_address_must_have_been_named(ip):
    assert "CRAWLADMIN_ALLOWED_NETWORKS" in refusal(ip, named=False, allowed=[])
    assert refusal(ip, named=True, allowed=[]) == ""


def test_allowed_networks_need_no_naming():
    allowed = [ip_network("10.1.0.0/16")]
    assert refusal("10.1.2.3", named=False, allowed=allowed) == ""
    assert refusal("10.2.2.3", named=False, allowed=allowed)


@pytest.mark.parametrize("ip", NEVER)
def test_link_local_addresses_are_always_refused(ip):
    everything = [ip_network("0.0.0.0/0"), ip_network("::/0")]
    assert "always refused" in refusal(ip, named=True, allowed=everything)
