import pytest

from support.templates import ensure_compiler


@pytest.fixture(scope="session")
def compiler_template(toolkit):
    """The name of a template with g++ and make."""
    return ensure_compiler(toolkit)
