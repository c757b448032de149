"""Every service that the proxy speaks, and what the other packages need to know of them all."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import NamedTuple

from coatcheck.errors import Refused
from coatcheck.wire.anthropic.service import AnthropicService
from coatcheck.wire.api import Api, Dialogue
from coatcheck.wire.bedrock import BedrockService
from coatcheck.wire.google import GeminiService, VertexExpressService, VertexService
from coatcheck.wire.openai_service import OpenAIService
from coatcheck.wire.rerank import RerankService
from coatcheck.wire.service import Endpoint, Headers, Service

SERVICES: tuple[Service, ...] = (
    GeminiService(),
    VertexService(),
    VertexExpressService(),
    BedrockService(),
    RerankService(),
    AnthropicService(),
    OpenAIService(),  # the last also stands for clients that none recognises
)


def _union(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(groups)))


# Each list holds on every route, since a gateway may serve one vendor's API with another's headers.
CREDENTIAL_HEADERS = _union(service.credential_headers for service in SERVICES)
ACCOUNT_HEADERS = _union(service.account_headers for service in SERVICES)
REQUEST_HEADERS = _union(service.request_headers for service in SERVICES)
RESPONSE_HEADERS = tuple(map(str.encode, _union(service.response_headers for service in SERVICES)))
QUERY = _union(service.query for service in SERVICES)
MEDIA = re.compile("|".join(_union([service.media] for service in SERVICES)))

_SERVICE_OF = {endpoint: service for service in SERVICES for endpoint in service.endpoints}
# By the route that an audit entry names: the APIs that take a body, and those whose replies hold calls.
APIS = {each.route: each.api for each in _SERVICE_OF if each.method == "POST"}
DIALOGUES = {each.route: each.api for each in _SERVICE_OF if each.rounds and isinstance(each.api, Dialogue)}
ERRAND_ROUTES = {each.route for each in _SERVICE_OF if each.errand and each.method == "POST"}


@cache
def routes() -> list[tuple[str, Endpoint]]:
    """Each path template with its endpoint. The busiest come first, as a router tries them in order.
    A platform's stay as it lists them, since one of its templates may match another's path."""
    ranked = [
        (
            (1, 0) if service.name else (0, rank, not endpoint.rounds, not endpoint.billed),
            prefix + endpoint.route,
            endpoint,
        )
        for service in reversed(SERVICES)
        for rank, prefix in enumerate(service.prefixes)
        for endpoint in service.endpoints
    ]
    return [(path, endpoint) for _, path, endpoint in sorted(ranked, key=lambda row: row[0])]


def recognise(headers: Headers, otherwise: Service = SERVICES[-1]) -> Service:
    """The service whose client sent these headers."""
    return next((service for service in SERVICES if service.recognises(headers)), otherwise)


class Destination(NamedTuple):
    service: Service
    apis: tuple[str, ...]  # an upstream that serves any of these can answer


def destination(endpoint: Endpoint, headers: Headers) -> Destination:
    if endpoint.api.name:
        service = _SERVICE_OF[endpoint]
        return Destination(service, (service.name or endpoint.api.name,))
    # Vendors share this route, and one vendor's key must not be taken to another.
    service = recognise(headers, _SERVICE_OF[endpoint])
    return Destination(service, tuple(service.name or each.api.name for each in service.endpoints))


def unserved(path: str, headers: Headers) -> tuple[Api, Refused]:
    """The refusal of a request that matches no route, and the API in whose form the client expects it."""
    spoken = recognise(headers)
    for service in SERVICES:
        if reason := service.explain_unserved(path, headers):
            return (service if service.name else spoken).endpoints[0].api, reason
    own = (each for _, each in routes() if _SERVICE_OF[each].name == spoken.name)
    shown = dict.fromkeys(each for each in own if each.rounds or each.listed)
    *first, last = (_SERVICE_OF[each].prefixes[0] + each.route for each in shown)
    known = f"{', '.join(first)} and {last}"
    message = f"Coatcheck cannot inspect this route and method, so it sent nothing. Its main routes: {known}."
    return spoken.endpoints[0].api, Refused("unknown_route", message, 404)
