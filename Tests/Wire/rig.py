"""A real pcscd with two vpcd readers, scripted cards for them, and a second PC/SC program."""

import contextlib
import ctypes
import itertools
import os
import socket
import subprocess
import threading

from host import Host, eventually

PORT = 40000
READERS = ["Virtual PCD 00 00", "Virtual PCD 00 01"]
CONTACT_ATR = bytes.fromhex("3B021450")


class Daemon:
    sockets = itertools.count()
    scripted = ()

    def __init__(self, folder):
        self.folder = folder
        self.process = None

    def start(self, readers=True, scripted=(), driver=None):
        """With `scripted` readers (readers.py) and their `driver`, it has no vpcd."""
        assert os.environ.get("CARDPIPE_TEST_ISOLATED"), "vpcd must not listen outside a private network"
        entry = f'FRIENDLYNAME "Virtual PCD"\nDEVICENAME /dev/null:{PORT}\n'
        entry += "LIBPATH /usr/lib/pcsc/drivers/serial/libifdvpcd.so\n"
        self.folder.mkdir(exist_ok=True)
        (self.folder / "vpcd").write_text(entry if readers and not scripted else "")
        entries = b""
        for reader in scripted:
            path = f"/run/reader{next(self.sockets)}"
            reader.listen(path)
            entries += b'FRIENDLYNAME "%s"\n' % reader.name + f"DEVICENAME {path}\nLIBPATH {driver}\n\n".encode()
        (self.folder / "scripted").write_bytes(entries)
        self.scripted = scripted
        # Debian 13's asks polkit about each client, and the namespace has no bus to ask on.
        has_polkit = b"--disable-polkit" in subprocess.run(["pcscd", "--help"], capture_output=True).stdout
        command = ["pcscd", "-f", "-c", self.folder, *["--disable-polkit"] * has_polkit]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def _answers(self):
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex("/run/pcscd/pcscd.comm") == 0

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None
            for reader in self.scripted:
                reader.close()
            for name in ("pcscd.comm", "pcscd.pid"):
                with contextlib.suppress(FileNotFoundError):
                    os.remove(f"/run/pcscd/{name}")


class ScriptedCard:
    """Answers on a vpcd reader with `answer(apdu)`. An answer of None pulls the card."""

    def __init__(self, answer, slot=0, on_reset=lambda: None, atr=None):
        self.answer, self.slot, self.on_reset, self.atr = answer, slot, on_reset, atr
        self.commands = []
        self.link = None

    def insert(self):
        self.link = socket.create_connection(("127.0.0.1", PORT + self.slot))
        self.thread = threading.Thread(target=self._serve, args=[self.link], daemon=True)
        self.thread.start()
        return self

    def remove(self):
        with contextlib.suppress(OSError):
            self.link.shutdown(socket.SHUT_RDWR)
        self.thread.join()

    def _serve(self, link):
        def receive(count):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            return link.recv(count, socket.MSG_WAITALL)

        with link, contextlib.suppress(OSError):
            self.on_reset()
            while message := receive(int.from_bytes(receive(2))):
                if len(message) == 1 and message != b"\x04":
                    self.on_reset()
                    continue
                if len(message) > 1:
                    self.commands.append(message)
                if (reply := (self.atr or CONTACT_ATR) if len(message) == 1 else self.answer(message)) is None:
                    return
                link.sendall(len(reply).to_bytes(2) + reply)


class RelayedCard(ScriptedCard):
    """A simulated card in a worker of its own, so that it keeps its state when it is lifted."""

    def __init__(self, kind="ton", slot=0, tamper=lambda apdu, answer: answer):
        super().__init__(self._relay, slot, self._cut_power)
        self.simulator = Host("--simulate", kind)
        self.name = "default"
        self.tamper = tamper

    def _relay(self, apdu):
        answer = self.simulator.call("card.transmit", apdu=apdu.hex(), raw=True)
        return self.tamper(apdu, bytes.fromhex(answer["data"] + answer["sw"]))

    def _cut_power(self):
        self.simulator.call("sim.remove")
        self.simulator.call("sim.insert", card=self.name)


class OtherProgram:
    """A client of pcscd that is not cardpipe."""

    SHARING_VIOLATION = 0x8010000B
    library = None

    def __init__(self):
        OtherProgram.library = OtherProgram.library or ctypes.CDLL("libpcsclite.so.1")
        self.context, self.card, self.protocol = ctypes.c_long(), ctypes.c_long(), ctypes.c_ulong()
        assert self._call("EstablishContext", 2, None, None, ctypes.byref(self.context)) == 0

    def _call(self, name, *arguments):
        arguments = [ctypes.c_ulong(value) if isinstance(value, int) else value for value in arguments]
        return getattr(self.library, "SCard" + name)(*arguments) & 0xFFFFFFFF

    def connect(self, exclusive=False, reader=READERS[0]):
        card, protocol = ctypes.byref(self.card), ctypes.byref(self.protocol)
        return self._call("Connect", self.context, reader.encode(), 1 if exclusive else 2, 3, card, protocol)

    def begin(self):
        assert self._call("BeginTransaction", self.card) == 0

    def transmit(self, apdu):
        header, command = (ctypes.c_ulong * 2)(self.protocol.value, 16), bytes.fromhex(apdu)
        answer, size = ctypes.create_string_buffer(258), ctypes.c_ulong(258)
        assert self._call("Transmit", self.card, header, command, len(command), None, answer, ctypes.byref(size)) == 0
        return answer.raw[: size.value].hex().upper()

    def leave(self, reset=False):
        self._call("EndTransaction", self.card, 0)
        self._call("Disconnect", self.card, int(reset))
        self._call("ReleaseContext", self.context)
