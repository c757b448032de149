"""How one proxy is set up."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Settings:
    data_dir: Path
    database: str | None = None
    upstream: str | None = None
    policy: str = "default"
    timeout: float = 600  # seconds that a provider may stay silent
    ca_file: Path | None = None
    keepalive: float = 10  # seconds between frames on a quiet stream
