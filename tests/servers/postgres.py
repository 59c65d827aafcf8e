"""A throwaway PostgreSQL cluster, and PgBouncer in front of it, from the system's packages."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

from tests.servers import free_port, missing

# Both refuse to run as root.
ACCOUNT = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def program(name, package="postgresql"):
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=path) or missing(f"needs {name}: apt-get install {package}")


class Server:
    """A process with a folder and a port of its own. As a context manager it cleans up."""

    def __init__(self):
        self.port = free_port()
        self.process = None
        self.folder = Path(tempfile.mkdtemp(prefix="lmstream-postgres-"))
        if ACCOUNT:
            shutil.chown(self.folder, ACCOUNT["user"])

    def __enter__(self):
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name="postgres"):
        return f"postgresql://lmstream@127.0.0.1:{self.port}/{name}"

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, **ACCOUNT
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                psycopg.connect(self.url()).close()
                return
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(f"the server did not start:\n{log.read_text()}")

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)
            self.process = None

    def restart(self):
        self.stop()
        self.start()


class Postgres(Server):
    stop_signal = signal.SIGINT  # cuts off its clients

    def __init__(self, *, durable=False):
        """Tests do without fsync. Benchmarks keep it."""
        super().__init__()
        self.durable = durable
        self.numbers = itertools.count()

    def prepare(self):
        options = ["--username=lmstream", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [program("initdb"), *options, "--no-sync", "data"],
            check=True,
            capture_output=True,
            cwd=self.folder,
            **ACCOUNT,
        )

    def command(self):
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "fsync": self.durable,
            # Not UTC, so that code which relies on the server's zone shows up.
            "timezone": "Asia/Kolkata",
        }
        return [program("postgres"), "-D", "data", *(f"--{k}={v}" for k, v in settings.items())]

    def execute(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def create_database(self, template="template1"):
        """Gives the new database's URL."""
        name = f"store_{next(self.numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {name_of(url)} WITH (FORCE)")


class PgBouncer(Server):
    """In transaction mode, with few enough sessions that clients must share them."""

    stop_signal = signal.SIGTERM

    def __init__(self, postgres):
        super().__init__()
        self.postgres = postgres

    def prepare(self):
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.postgres.port} user=lmstream\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 3\nserver_round_robin = 1\n"
        )

    def command(self):
        return [program("pgbouncer", "pgbouncer"), "pgbouncer.ini"]


def name_of(url):
    return url.rpartition("/")[2]
