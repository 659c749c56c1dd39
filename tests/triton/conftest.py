import acl
import pytest
from device import check


@pytest.fixture(scope="session", autouse=True)
def runtime():
    check(acl.init())
    check(acl.rt.set_device(0))
    yield
    check(acl.rt.reset_device(0))
    check(acl.finalize())
