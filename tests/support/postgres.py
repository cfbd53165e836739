"""A throwaway PostgreSQL server on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.client import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __enter__(self):
        self._psycopg = pytest.importorskip("psycopg", reason="needs the postgres extra")
        found = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
        if not found:
            pytest.skip("needs PostgreSQL's initdb: apt install postgresql, or brew install postgresql")
        self._bin = Path(found).parent
        self._folder = tempfile.mkdtemp(prefix="arena-pg-")
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -k {self._folder} -h 127.0.0.1 -c fsync=off -c max_connections=200"
        self._run("pg_ctl", "-l", f"{self._folder}/log", "-w", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        server = f"postgresql://postgres@127.0.0.1:{self.port}"
        with self._psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def execute(self, url, statement):
        with self._psycopg.connect(url, autocommit=True) as connection:
            connection.execute(statement)

    @contextmanager
    def restarting(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def pooled(self, url):
        """The same database through PgBouncer, which gives each transaction any of three connections."""
        program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
        if not program:
            pytest.skip("needs PgBouncer: apt install pgbouncer, or brew install pgbouncer")
        port, settings = free_port(), Path(self._folder) / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program, "--quiet", settings], user=self._user) as pooler:
            try:
                eventually(lambda: _listens(port))
                yield url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.terminate()

    def _run(self, program, *arguments):
        command = [self._bin / program, "-D", self._folder, *arguments]
        subprocess.run(command, check=True, capture_output=True, user=self._user, cwd=self._folder)
