"""A PostgreSQL server of our own, in a temporary folder and on loopback.

python -m tests.support.cluster COMMAND…    runs a command with COATCHECK_TEST_DATABASE set
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path


class Cluster:
    def __init__(self, parent=None):
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if not found:
            sys.exit("PostgreSQL's server is not installed: there is no initdb.")
        self._bin = Path(found).resolve().parent
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="coatcheck-pg-", dir=parent))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.password = secrets.token_hex(12)
        self.url = f"postgresql://coatcheck:{self.password}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        (self.folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-U", "coatcheck", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "-m", "immediate", check=False)
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self.port} -k ''")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-m", mode)

    def _run(self, program, *words, check=True):
        command = [self._bin / program, "-D", "data", *words]
        subprocess.run(command, cwd=self.folder, user=self._user, check=check, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    with Cluster() as cluster:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"COATCHECK_TEST_DATABASE": cluster.url}))
