"""PostgreSQL, PgBouncer, Redis and RabbitMQ of a test's own, which it may stop and start."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import psycopg

from tests.installation import eventually, free_port, listens

_NOBODY = 65534
_PLACES = ["/usr/sbin", "/usr/lib/rabbitmq/bin", *Path("/usr/lib/postgresql").glob("*/bin")]


def program(name):
    path = os.pathsep.join(map(str, [*_PLACES, os.environ["PATH"]]))
    if (found := shutil.which(name, path=path)) is None:
        raise FileNotFoundError(f"{name} is not installed.")
    return found


class Service:
    """Its `folder` must be reachable by any user, since some of them refuse to run as root."""

    environment = {}

    def __init__(self, folder, log):
        self.folder, self.log, self.port = folder, log, free_port()
        self._options = {"cwd": folder, "user": _NOBODY if os.geteuid() == 0 else None}
        folder.mkdir()
        if os.geteuid() == 0:
            os.chown(folder, _NOBODY, _NOBODY)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        command = self.command()
        with self.log.open("a") as log:
            environment = {"PATH": os.environ["PATH"], "HOME": self.folder, **self.environment}
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment, **self._options
            )
        eventually(lambda: self.process.poll() is not None or self.is_up(), 120)
        assert self.process.poll() is None, self.log.read_text()[-2000:]

    def is_up(self):
        return listens(self.port)

    def kill(self):
        if self.process.poll() is None:
            family = psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
            self.process.wait()
            for member in family:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            eventually(lambda: not listens(self.port))

    def restart(self):
        self.kill()
        self.start()


class Postgres(Service):
    def __init__(self, folder, log, segment_mb=1):
        super().__init__(folder, log)
        self._segments = f"--wal-segsize={segment_mb}"

    @property
    def url(self):
        return f"postgres://crawladmin@127.0.0.1:{self.port}/postgres"

    def command(self):
        if not (self.folder / "data").exists():
            options = ["-U", "crawladmin", "--auth=trust", "-E", "UTF8", "--no-locale", "--no-sync"]
            made = [program("initdb"), "-D", "data", self._segments, *options]
            subprocess.run(made, stdout=subprocess.DEVNULL, check=True, **self._options)
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"port={self.port}"]
        return [program("postgres"), "-D", "data", *(f"--{setting}" for setting in settings)]

    def is_up(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False

    def kill(self):
        """As in a crash: it recovers from its log at the next start."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()


class PgBouncer(Service):
    def __init__(self, folder, log, postgres):
        super().__init__(folder, log)
        self.url = postgres.url.replace(str(postgres.port), str(self.port))
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=crawladmin\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_login_retry = 1\n"
        )

    def command(self):
        return [program("pgbouncer"), "--quiet", "pgbouncer.ini"]


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [
            program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            f"{self.port}",
            "--save",
            "",
        ]


class RabbitMq(Service):
    def __init__(self, folder, log):
        super().__init__(folder, log)
        self.url, mapper = f"amqp://127.0.0.1:{self.port}//", str(free_port())
        self._mapper = subprocess.Popen([program("epmd"), "-address", "127.0.0.1", "-port", mapper])
        self.environment = {
            "ERL_EPMD_PORT": mapper,
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": str(self.port),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "ERL_FLAGS": "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none",  # it would wait busily
            "RABBITMQ_MNESIA_BASE": folder / "data",
            "RABBITMQ_LOG_BASE": folder,
            "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
        }

    def __exit__(self, *_):
        self.kill()
        self._mapper.kill()
        self._mapper.wait()

    def command(self):
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        return [program("rabbitmq-server")]


class SecureRedis(Redis):
    """It speaks TLS alone, with server.pem, and wants a client's certificate from ca.pem."""

    def command(self):
        files = ["--tls-cert-file", "../server.pem", "--tls-key-file", "../server.pem"]
        files += ["--tls-ca-cert-file", "../ca.pem"]
        return [*super().command(), "--port", "0", "--tls-port", f"{self.port}", *files]


class SecureRabbitMq(RabbitMq):
    """As `SecureRedis`."""

    def command(self):
        self.environment.pop("RABBITMQ_NODE_PORT", None)
        self.environment.pop("RABBITMQ_NODE_IP_ADDRESS", None)
        self.environment["RABBITMQ_CONFIG_FILE"] = file = self.folder / "rabbitmq.conf"
        server, authority = self.folder.parent / "server.pem", self.folder.parent / "ca.pem"
        file.write_text(
            f"listeners.tcp = none\nlisteners.ssl.1 = 127.0.0.1:{self.port}\n"
            f"ssl_options.certfile = {server}\nssl_options.keyfile = {server}\n"
            f"ssl_options.cacertfile = {authority}\nssl_options.verify = verify_peer\n"
            "ssl_options.fail_if_no_peer_cert = true\n"
        )
        return super().command()
