"""A real Active Directory domain on loopback, with LDAP, Kerberos and file shares, run by Samba.

The `domain` fixture lasts for the session, so a test gives its accounts and shares new names.
"""

import base64
import contextlib
import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import trustme

from tests.installation import eventually

PASSWORD = "Tr0ub4dor&3"

_CLAIM_PORT = 14445
_NORMAL_ACCOUNT, _DISABLED = 0x200, 0x2
# The file server looks for winbindd in /run/samba, whatever smb.conf says.
_WITH_ITS_OWN_RUN_FOLDER = (
    *("unshare", "--mount", "sh", "-c"),
    'mkdir -p /run/samba && mount -t tmpfs -o mode=755 tmpfs /run/samba && exec "$0" "$@"',
)
_CONFIG = """
[global]
    server role = active directory domain controller
    server services = s3fs rpc ldap kdc winbindd
    netbios name = DC
    realm = CORP.TEST
    workgroup = CORP
    interfaces = {host}/8
    bind interfaces only = yes
    disable netbios = yes
    smb ports = 445
    registry shares = yes
    load printers = no
    disable spoolss = yes
    old password allowed period = 0
    private dir = {folder}/private
    binddns dir = {folder}/bind-dns
    state directory = {folder}/state
    cache directory = {folder}/cache
    lock directory = {folder}/lock
    pid directory = {folder}/run
    ncalrpc dir = {folder}/run/ncalrpc
    log file = {folder}/samba.log
    max log size = 0
    log level = 1
    vfs objects = full_audit dfs_samba4 acl_xattr
    full_audit:syslog = no
    full_audit:prefix = read|%S
    full_audit:success = pread pread_send sendfile
    full_audit:failure = none
    tls keyfile = {folder}/key.pem
    tls certfile = {folder}/certificate.pem
    tls cafile = {folder}/authority.pem
[sysvol]
    path = {folder}/state/sysvol
[netlogon]
    path = {folder}/state/sysvol/corp.test/scripts
"""


def _program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


def can_run():
    return os.geteuid() == 0 and all(map(_program, ("samba", "winbindd", "smbclient", "ldbmodify")))


def _run(*command, stdin=None):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def _claim_address():
    """A socket on a loopback address that no other domain takes while the socket is open."""
    for last in range(100, 250):
        with contextlib.suppress(OSError):
            return socket.create_server((f"127.0.0.{last}", _CLAIM_PORT))
    raise AssertionError("No loopback address is free.")


class Domain:
    """CORP.TEST, whose only controller is at `host`. Every account's password is PASSWORD.

    LDAPS (636) and StartTLS (389) show a certificate for `host` that `authority_file` signed.
    """

    realm, workgroup, base_dn = "CORP.TEST", "CORP", "DC=corp,DC=test"

    def __init__(self):
        self._claim = _claim_address()
        self.host = self._claim.getsockname()[0]
        # Short, for the sockets in it, and open to the accounts that the file server becomes.
        self.folder = Path(tempfile.mkdtemp(prefix="domain"))
        self.folder.chmod(0o755)
        self.config = self.folder / "smb.conf"
        self.authority_file = self.folder / "authority.pem"
        self._server = None
        self._numbers = itertools.count(1)

    def __enter__(self):
        try:
            self._provision()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)
        self._claim.close()

    def _provision(self):
        for name in ("private", "state", "cache", "lock", "run", "shares"):
            (self.folder / name).mkdir()
        self.config.write_text(_CONFIG.format(host=self.host, folder=self.folder))
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority_file)
        issued = authority.issue_cert(self.host, "dc.corp.test")
        issued.cert_chain_pems[0].write_to_path(self.folder / "certificate.pem")
        issued.private_key_pem.write_to_path(self.folder / "key.pem")
        (self.folder / "key.pem").chmod(0o600)
        self.tool(
            *("domain", "provision", f"--realm={self.realm}", f"--domain={self.workgroup}"),
            *("--host-name=dc", f"--host-ip={self.host}", "--dns-backend=NONE"),
            f"--adminpass={PASSWORD}",
        )

    # The server.

    def start(self):
        # It ends when its standard input closes, so it does not outlive a test run that is killed.
        options = ["--interactive", "--model=single", "-s", self.config]
        with (self.folder / "output.log").open("a") as log:
            self._server = subprocess.Popen(
                [*_WITH_ITS_OWN_RUN_FOLDER, _program("samba"), *options],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        eventually(lambda: self._server.poll() is not None or self._answers())
        assert self._server.poll() is None, (self.folder / "output.log").read_text()
        assert {address.ip for address in self._listening()} == {self.host}

    @property
    def is_running(self):
        return self._server is not None

    def _processes(self):
        return [server := psutil.Process(self._server.pid), *server.children(recursive=True)]

    def _listening(self):
        ids = {process.pid for process in self._processes()}
        return [c.laddr for c in psutil.net_connections() if c.pid in ids and not c.raddr]

    def _answers(self):
        if not {88, 389, 445, 636} <= {address.port for address in self._listening()}:
            return False
        return self.smbclient("Administrator", "sysvol", "ls").returncode == 0

    def stop(self):
        if self._server is None:
            return
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in self._processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)
        self.stop_rpc_server()
        self._server.communicate()
        self._server = None
        eventually(lambda: not self._is_bound())

    def stop_rpc_server(self):
        """The file server starts it when it is needed, as a daemon."""
        with contextlib.suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
            daemon = psutil.Process(int((self.folder / "run/samba-dcerpcd.pid").read_text()))
            if f"--configfile={self.config}" in daemon.cmdline():
                for process in (*daemon.children(), daemon):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()

    def _is_bound(self):
        listening = (c.laddr for c in psutil.net_connections() if c.status == psutil.CONN_LISTEN)
        return any(ip == self.host and port != _CLAIM_PORT for ip, port in listening)

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def tool(self, *arguments):
        """Runs samba-tool, which takes a second to start."""
        return _run("samba-tool", *arguments, "-s", self.config)

    # Accounts and groups.

    def new_name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def dn(self, name):
        return f"CN={name},CN=Users,{self.base_dn}"

    def _ldb(self, program, *arguments, stdin=None):
        database = self.folder / "private/sam.ldb"
        return _run(program, "--configfile", self.config, "-H", database, *arguments, stdin=stdin)

    def modify(self, dn, change, *lines):
        """Applies one LDIF record."""
        self._ldb("ldbmodify", stdin="\n".join([f"dn: {dn}", f"changetype: {change}", *lines, ""]))

    def attribute(self, name, attribute):
        found = self._ldb("ldbsearch", f"(sAMAccountName={name})", attribute).replace("\n ", "")
        return re.search(rf"^{attribute}: (.*)$", found, re.MULTILINE)[1]

    def sid(self, name):
        return self.attribute(name, "objectSid")

    def add_user(self, name, groups=(), password=PASSWORD, **attributes):
        secret = base64.b64encode(f'"{password}"'.encode("utf-16-le")).decode()
        attributes = {
            "objectClass": "user",
            "sAMAccountName": name,
            "userPrincipalName": f"{name}@corp.test",
            "userAccountControl": _NORMAL_ACCOUNT,
            "unicodePwd:": secret,
        } | attributes
        self.modify(self.dn(name), "add", *(f"{key}: {value}" for key, value in attributes.items()))
        for group in groups:
            self.add_members(group, name)
        return name

    def add_group(self, name, members=()):
        """`members` are the names of users or of other groups."""
        listed = (f"member: {self.dn(member)}" for member in members)
        self.modify(self.dn(name), "add", "objectClass: group", f"sAMAccountName: {name}", *listed)
        return name

    def delete(self, name):
        self.modify(self.dn(name), "delete")

    def set_attribute(self, name, attribute, value):
        self.modify(self.dn(name), "modify", f"replace: {attribute}", f"{attribute}: {value}")

    def disable(self, name):
        self.set_attribute(name, "userAccountControl", _NORMAL_ACCOUNT | _DISABLED)

    def enable(self, name):
        self.set_attribute(name, "userAccountControl", _NORMAL_ACCOUNT)

    def add_members(self, group, *members):
        self._change_members("add", group, members)

    def remove_members(self, group, *members):
        self._change_members("delete", group, members)

    def _change_members(self, change, group, members):
        listed = (f"member: {self.dn(member)}" for member in members)
        self.modify(self.attribute(group, "dn"), "modify", f"{change}: member", *listed)

    # Shares. ACLs are given in SDDL.

    def add_share(self, name, **options):
        """Gives the share's folder, in which a test makes the files. `options` are smb.conf's."""
        (folder := self.folder / "shares" / name).mkdir()
        lines = [f"[{name}]", f"path = {folder}", "read only = no"]
        lines += [f"{key} = {value}" for key, value in options.items()]
        # Into the registry, since the RPC server reads smb.conf only when it starts.
        (section := self.folder / "share.conf").write_text("\n".join([*lines, ""]))
        _run("net", "-s", self.config, "conf", "import", section, name)
        return folder

    def set_acl(self, share, path, sddl):
        """Replaces the ACL of one file or folder. Nothing is passed on to what is below it."""
        login = self._login("Administrator")
        _run("smbcacls", f"//{self.host}/{share}", f"/{path}", *login, "--sddl", "--set", sddl)

    def set_share_acl(self, share, sddl):
        _run("sharesec", "-s", self.config, share, "--force", f"--setsddl={sddl}")

    def _login(self, user):
        account = f"{self.workgroup}\\{user}%{PASSWORD}"
        return ["-s", self.config, "--use-kerberos=off", "-U", account]

    def smbclient(self, user, share, *commands):
        return subprocess.run(
            ["smbclient", f"//{self.host}/{share}", *self._login(user), "-c", ";".join(commands)],
            capture_output=True,
            text=True,
            timeout=120,
        )

    def opened_by(self, user, share, paths):
        """Those of the files that smbclient can read as this user. None of them may be empty."""
        with tempfile.TemporaryDirectory() as copies:
            named = {path: Path(copies, str(number)) for number, path in enumerate(paths)}
            self.smbclient(user, share, *(f'get "{path}" {copy}' for path, copy in named.items()))
            return {path for path, copy in named.items() if copy.exists() and copy.stat().st_size}


class ReadLog:
    """The paths in a share whose content was read since `clear`, from the server's own log."""

    def __init__(self, domain, share):
        self._log = domain.folder / "samba.log"
        self._line = re.compile(rf"read\|{share}\|\w+\|ok\|{domain.folder}/shares/{share}/(.*)")
        self.clear()

    def clear(self):
        self._start = self._log.stat().st_size

    def __iter__(self):
        with self._log.open(errors="replace") as log:
            log.seek(self._start)
            return iter(dict.fromkeys(self._line.findall(log.read())))

    def __len__(self):
        return len([*iter(self)])

    def __eq__(self, other):
        return sorted(self) == other
