"""A real gnome-keyring on a session bus of the test's own."""

import os
import subprocess

from host import eventually

# Without service folders the bus starts neither a keyring nor a prompter.
BUS = """<busconfig><type>session</type><listen>unix:path={path}</listen><policy context="default">
<allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>"""
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class SecretService:
    def __init__(self, folder):
        assert os.environ.get("CARDPIPE_TEST_ISOLATED"), "a keyring must not start outside the private namespace"
        self.folder, self.daemon, self.monitor = folder, None, None
        (folder / "run").mkdir(mode=0o700)
        (folder / "bus.conf").write_text(BUS.format(path=folder / "bus"))
        self.variables = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/bus", "CARDPIPE_KEYRING": ""}
        self._own = {**self.variables, "PATH": os.environ["PATH"], "HOME": str(folder)}
        self._own["XDG_RUNTIME_DIR"] = str(folder / "run")
        self.bus = subprocess.Popen(["dbus-daemon", "--nofork", f"--config-file={folder}/bus.conf"], **QUIET)
        eventually((folder / "bus").exists)

    @property
    def environment(self):
        return os.environ | self.variables

    def start(self, unlocked=True):
        command = ["gnome-keyring-daemon", "--foreground", "--components=secrets", *["--unlock"] * unlocked]
        self.daemon = subprocess.Popen(command, stdin=subprocess.PIPE, env=self._own, **QUIET)
        self.daemon.stdin.write(b"password"), self.daemon.stdin.close()
        eventually(self._is_served)
        return self

    def stop(self):
        if self.daemon:
            self.daemon.kill(), self.daemon.wait()
            self.daemon = None
            eventually(lambda: not self._is_served())

    def restart(self, **options):
        self.stop(), self.start(**options)

    def close(self):
        self.stop()
        for process in filter(None, [self.monitor, self.bus]):
            process.kill(), process.wait()

    def run(self, *command, **options):
        return subprocess.run(command, env=self._own, capture_output=True, text=True, **options)

    @property
    def secrets(self):
        shown = self.run("secret-tool", "search", "--all", "application", "cardpipe").stdout
        return sorted(line.split()[-1] for line in shown.splitlines() if line.startswith("secret = "))

    def empty(self):
        assert self.run("secret-tool", "clear", "application", "cardpipe").returncode == 0

    def count_searches(self):
        """Returns a function that tells how often anyone has searched since."""
        log = self.folder / "monitor"
        with log.open("w") as output:
            self.monitor = subprocess.Popen(["dbus-monitor", "--session"], env=self._own, stdout=output)
        eventually(lambda: "NameLost" in log.read_text())

        def searches():
            seen = log.read_text().count("member=NameHasOwner")
            self._is_served(), eventually(lambda: log.read_text().count("member=NameHasOwner") > seen)
            return log.read_text().count("member=SearchItems")

        return searches

    def _is_served(self):
        words = ["--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.NameHasOwner"]
        return "true" in self.run("dbus-send", "--print-reply", *words, "string:org.freedesktop.secrets").stdout
