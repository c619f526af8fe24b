"""A refusal's message can always be sent."""

from nearwise_server.api.refusals import refusal_for
from nearwise_server.api.services import METHODS
from nearwise_server.core.errors import InvalidInput


def test_a_lone_surrogate_is_escaped():
    refusal = refusal_for(next(iter(METHODS)), InvalidInput("rules is \ud800, not é"))
    assert type(refusal) is InvalidInput
    assert str(refusal) == r"rules is \ud800, not é"
