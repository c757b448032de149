"""The proxies that Coatcheck is compared with: what to install, and how each is set up."""

import hmac
import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.workloads import MODEL

VENVS = Path(os.environ.get("PEERS") or Path.home() / ".cache/coatcheck-peers")
KEY = "sk-benchmark"
_UVICORN = "uvicorn==0.58.0 uvloop==0.24.0 httptools==0.9.0"  # with its fastest loop and parser
_REQUIREMENTS = {
    "maskflow-gateway": f"maskflow-gateway==0.2.1 maskflow-core==0.8.3 {_UVICORN}",
    "llm-shield-proxy": f"llm-shield-proxy==1.7.0 {_UVICORN}",
    "litellm": "litellm[proxy]==1.108.22 httptools==0.9.0",
    "headroom": f"headroom-ai[proxy]==0.42.0 litellm==1.115.1 {_UVICORN}",
}
_LOCAL_TABLES = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
_OFFLINE = {f"LITELLM_LOCAL_{table}": "True" for table in _LOCAL_TABLES.split()} | {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LITELLM_TELEMETRY_DISABLED": "true",
    "ORT_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
}


class Setup(NamedTuple):
    """All that differs between peers. The command starts in a folder with `config` in peer.yaml."""

    arguments: str
    variables: dict[str, str]
    config: object = None
    health: str = "/healthz"


def _maskflow(origin: str) -> Setup:
    settings = {"OPENAI_BASE_URL": f"{origin}/v1", "ANTHROPIC_BASE_URL": f"{origin}/v1"}
    settings |= {"NER": "0", "LOG_LEVEL": "WARNING"}
    return Setup("--workers 1", {f"MASKFLOW_GATEWAY_{name}": value for name, value in settings.items()})


def _shield(origin: str) -> Setup:
    off = "TELEMETRY_ENABLED", "ANONYMOUS_USAGE_TRACKING", "ENABLE_EXT_PROC", "ENABLE_FINOPS_METERING"
    variables = {"UPSTREAM_BASE_URL": f"{origin}/v1", "UPSTREAM_API_KEY": KEY, "VALID_VIRTUAL_KEYS": KEY}
    return Setup("--workers 1", variables | dict.fromkeys(off, "false") | {"LOG_LEVEL": "WARNING"})


def _shield_tags(origin: str) -> Setup:
    """As fast as it gets while it still restores: six patterns, with tags in place of made-up values."""
    shipped = _shield(origin)
    variables = dict.fromkeys(("ENABLE_TIER2_ENTROPY", "ENABLE_DEEP_PAYLOAD_REDACTION"), "false")
    variables |= {"SHIELD_DEFAULT_MASKING_MODE": "STRUCTURAL_TAG", "CUSTOM_REGEX_PATH": "peer.yaml"}
    # It picks a profile by this fingerprint of the caller's key.
    caller = hmac.digest(b"llm_shield_fingerprint_v2", sha256(KEY.encode()).hexdigest().encode(), sha256)
    kinds = ["EMAIL", "PHONE", "CREDIT_CARD", "AWS_API_KEY", "GITHUB_PAT", "SLACK_TOKEN"]
    config = {
        "profiles": [{"name": "six", "tier1_regex": kinds}],
        "tenant_mappings": {caller[:6].hex(): "six"},
    }
    return shipped._replace(variables=shipped.variables | variables, config=config)


def _litellm(origin: str) -> Setup:
    upstream = {"model": f"openai/{MODEL}", "api_base": f"{origin}/v1", "api_key": KEY}
    config = {
        "general_settings": {"master_key": KEY, "disable_spend_logs": True},
        "litellm_settings": {"telemetry": False, "callbacks": [], "num_retries": 0},
        "model_list": [{"model_name": MODEL, "litellm_params": upstream}],
    }
    variables = {"LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR"}
    return Setup("--num_workers 1 --config peer.yaml", variables, config, "/health/liveliness")


def _headroom(origin: str) -> Setup:
    apis = "openai", "anthropic", "gemini", "cloudcode", "vertex"
    arguments = (
        "proxy --workers 1 --no-telemetry --no-subscription-tracking --no-rate-limit --disable-kompress"
    )
    settings = {"OFFLINE": "1", "BINARIES_OFFLINE": "1", "BEACON": "off", "UPDATE_CHECK": "off"}
    variables = {f"HEADROOM_{name}": value for name, value in (settings | {"LOG_LEVEL": "warning"}).items()}
    (vocabulary,) = VENVS.glob("headroom/lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    return Setup(
        arguments + "".join(f" --{api}-api-url {origin}" for api in apis),
        variables | {"TIKTOKEN_CACHE_DIR": str(vocabulary)},
        health="/livez",
    )


# A peer's program, which is also the name of its venv, and its setup for an upstream.
PEERS: dict[str, tuple[str, Callable[[str], Setup]]] = {
    "maskflow-gateway": ("maskflow-gateway", _maskflow),
    "llm-shield-proxy": ("llm-shield-proxy", _shield),
    "llm-shield-tags": ("llm-shield-proxy", _shield_tags),
    "litellm": ("litellm", _litellm),
    "headroom": ("headroom", _headroom),
}


def _isolated() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def isolate(names: Iterable[str]) -> None:
    """Install these peers, then start this command again where there is no network but loopback."""
    if _isolated():
        return
    for program in {PEERS[name][0] for name in names}:
        venv = VENVS / program
        subprocess.run(["uv", "venv", "-q", "--allow-existing", "-p", sys.executable, venv], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", venv]
        subprocess.run([*install, *_REQUIREMENTS[program].split()], check=True, cwd=venv)
    script = 'ip link set lo up && exec "$@"'
    os.execvp("unshare", ["unshare", "-rn", "sh", "-c", script, "-", *sys.orig_argv])


def prepare(name: str, origin: str, port: int, folder: Path) -> tuple[list[str], dict[str, str], str]:
    """The command to run in `folder`, its whole environment, and the path that says when it is ready."""
    if not _isolated():
        sys.exit(f"{name} may run only where there is no network but loopback.")
    program, set_up = PEERS[name]
    setup = set_up(origin)
    (folder / "peer.yaml").write_text(json.dumps(setup.config))
    command = [str(VENVS / program / "bin" / program), *setup.arguments.split()]
    basics = {"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8"}
    return (
        [*command, "--host", "127.0.0.1", "--port", str(port)],
        basics | _OFFLINE | setup.variables,
        setup.health,
    )
