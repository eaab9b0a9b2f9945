"""MariaDB and SeaweedFS of a test's own, which it may stop and start."""

import contextlib
import json
import subprocess
from http.client import HTTPConnection
from pathlib import Path

import botocore.session
import pymysql
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests import engines
from tests.cluster.services import Service, program
from tests.installation import free_port, listens

_PROBE = {"Bucket": "is-up", "Key": "probe"}


class MariaDb(Service):
    """It has no database but its own, so a test begins with CREATE DATABASE."""

    user, password = "crawler", "a-password-for-tests"

    def command(self):
        settings = [
            "--no-defaults",
            f"--datadir={self.folder / 'data'}",
            f"--tmpdir={self.folder}",
            "--skip-name-resolve",
            "--innodb-buffer-pool-size=32M",
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=2",  # survives a kill, without waiting for the disk
        ]
        if not (self.folder / "data").exists():
            made = [program("mariadb-install-db"), *settings, "--skip-test-db"]
            subprocess.run(made, stdout=subprocess.DEVNULL, check=True, **self._options)
        account = f"'{self.user}'@'127.0.0.1'"
        (start := self.folder / "start.sql").write_text(
            f"CREATE USER IF NOT EXISTS {account} IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION;\n"
        )
        return [
            program("mariadbd"),
            *settings,
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            "--socket=socket",
            "--character-set-server=utf8mb4",
            f"--init-file={start}",
        ]

    def connect(self, **options):
        login = {"host": "127.0.0.1", "user": self.user, "password": self.password}
        return pymysql.connect(port=self.port, autocommit=True, **login, **options)

    def is_up(self):
        with contextlib.suppress(pymysql.OperationalError), self.connect():
            return True
        return False


class SeaweedFs(Service):
    """Its S3 gateway. The bucket `is-up` is taken.

    Its master warms up for 15 s after each start. Writes of objects wait for that, reads do not.
    """

    access_key, secret_key = "an-access-key-for-tests", "a-secret-key-for-tests"

    def __init__(self, folder, log):
        super().__init__(folder, log)
        self.endpoint, self._has_probe = f"http://127.0.0.1:{self.port}", False
        ports = {self.port}
        while len(ports) < 8:
            ports.add(free_port())
        names = ["s3.port.grpc"]
        names += [f"{n}.port{end}" for n in ("master", "volume", "filer") for end in ("", ".grpc")]
        self._inner_ports = dict(zip(names, ports - {self.port}, strict=True))
        keys = {"accessKey": self.access_key, "secretKey": self.secret_key}
        identity = {"name": "crawler", "credentials": [keys], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def command(self):
        settings = {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.raftHashicorp": "true",  # elects itself sooner
            "master.electionTimeout": "300ms",
            "master.heartbeatInterval": "100ms",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 50,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": "filer.sock",
            "filer.saveToFilerLimit": 1024,  # so that its own rules need no volume
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            **self._inner_ports,
        }
        options = (f"-{name}={value}" for name, value in settings.items())
        return [engines.prefix() / "bin/weed", "-logtostderr", "server", *options]

    def client(self, attempts=5):
        """It tries again, since the gateway sometimes answers a write with InternalError."""
        return botocore.session.get_session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            config=Config(proxies={}, retries={"total_max_attempts": attempts}),
        )

    def is_up(self):
        """The gateway answers before it knows the volumes, so this reads the first object."""
        if not listens(self.port):
            return False
        with (
            contextlib.suppress(BotoCoreError, ClientError),
            contextlib.closing(self.client(attempts=1)) as s3,
        ):
            if not self._has_probe:
                self._share_volumes()
                if not s3.list_buckets()["Buckets"]:
                    s3.create_bucket(Bucket=_PROBE["Bucket"])
                s3.put_object(**_PROBE, Body=b"probe")
                self._has_probe = True
            return s3.get_object(**_PROBE)["Body"].read() == b"probe"
        return False

    def _share_volumes(self):
        """Otherwise each bucket takes seven volumes of its own, and waits for them."""
        rules = {"locations": [{"locationPrefix": "/buckets/", "collection": "shared"}]}
        filer = HTTPConnection("127.0.0.1", self._inner_ports["filer.port"], timeout=60)
        with contextlib.closing(filer):
            filer.request("PUT", "/etc/seaweedfs/filer.conf", json.dumps(rules))
            assert filer.getresponse().status == 201

    def kill(self):
        super().kill()
        for port in self._inner_ports.values():  # no option moves these sockets
            for socket in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket.unlink()
