"""The node of engines.py."""

import pytest

from support.engines import Node


@pytest.fixture(scope="module")
def node(world, module_space):
    made = Node(world, module_space)
    yield made
    made.close()


@pytest.fixture
def policies(node):
    """`node.set_policies`, for one test."""
    yield node.set_policies
    node.set_policies()
