"""How one proxy is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from coatcheck.console.settings import Oidc
from coatcheck.meter import CPU_LIMIT


@dataclass(frozen=True, slots=True)
class Settings:
    data_dir: Path
    database: str | None = field(default=None, repr=False)  # it can hold a password
    upstream: str | None = None
    policy: str = "default"
    timeout: float = 600  # seconds that a provider may stay silent
    cpu_limit: float = CPU_LIMIT  # seconds for one request
    ca_file: Path | None = None
    keepalive: float = 10  # seconds between frames on a quiet stream
    drain: int = 120  # seconds that requests in flight get after a signal to stop
    tls_cert: Path | None = None
    tls_key: Path | None = None
    log_level: str = "info"
    admin_key: str | None = field(default=None, repr=False)  # else it follows from the store's keys
    price: float | None = None  # dollars for a million input tokens, in place of each model's own
    oidc: Oidc | None = None
    ports: tuple[int, int] | None = None  # the clients' and the admin port, if there is one
