from typing import get_args, get_type_hints

from coatcheck.policy.schema import Upstream
from coatcheck.wire import registry


def test_a_policy_can_name_every_api_and_credential_header():
    hints = get_type_hints(Upstream)
    apis, headers = (set(get_args(get_args(hints[key])[0])) for key in ("apis", "key_header"))
    assert apis == {api for _, each in registry.routes() for api in registry.destination(each, {}).apis} - {
        ""
    }
    assert headers == set(registry.CREDENTIAL_HEADERS)


def test_an_unknown_route_is_told_the_main_ones():
    _, refused = registry.unserved("/v1/files", {})
    known = "/v1/chat/completions, /v1/responses, /v1/messages, /v1/embeddings and /v1/models"
    assert str(refused).endswith(f"Its main routes: {known}.")


def test_no_two_endpoints_share_a_route():
    routes = [(endpoint.method, path) for path, endpoint in registry.routes()]
    assert len(routes) == len(set(routes))
