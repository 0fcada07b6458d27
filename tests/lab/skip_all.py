"""A pytest plugin for hosts where Firecracker cannot be had: it shows which tests did not run on it."""

import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.skip(reason="no hardware KVM, and SPACE_FIRECRACKER_DIR is not set"))
