import pytest

from service.errors import Invalid
from service.settings import Scope, Settings


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "models.example"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(Invalid, match="HEADRACE_TOKEN"):
        Settings(host=host)
    assert Settings(host=host, tokens={"secret": Scope.EVERYTHING}).host == host
