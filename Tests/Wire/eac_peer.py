"""One side of PACE, computed by libeac, which is GPL and so runs as a program of its own.

Usage: eac_peer.py OID PARAMETER_ID CAN. Each line of input is a function of libeac and its bytes in hex.
"""

import ctypes
import sys


class Buffer(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("data", ctypes.c_void_p),
        ("room", ctypes.c_size_t),
        ("flags", ctypes.c_ulong),
    )


eac, crypto = ctypes.CDLL("libeac.so.3"), ctypes.CDLL("libcrypto.so.3")
eac.EAC_init()
eac.EAC_CTX_new.restype = eac.PACE_SEC_new.restype = ctypes.c_void_p
oid, group, can = (argument.encode() for argument in sys.argv[1:])
context = ctypes.c_void_p(eac.EAC_CTX_new())
password = ctypes.c_void_p(eac.PACE_SEC_new(can, ctypes.c_size_t(len(can)), 2))
assert eac.EAC_CTX_init_pace(context, crypto.OBJ_txt2nid(oid), int(group))

for line in sys.stdin:
    name, *values = line.split()
    data = [bytes.fromhex(value) for value in values]
    arguments = [ctypes.byref(Buffer(len(d), ctypes.cast(d, ctypes.c_void_p), len(d))) for d in data]
    extra = [password] if "nonce" in name else [0] if "encryption_ctx" in name else []
    returns_bytes = any(part in name for part in ("enc_nonce", "generate", "compute_auth", "EAC_authenticate"))
    function = getattr(eac, name)
    function.restype = ctypes.POINTER(Buffer) if returns_bytes else ctypes.c_int
    result = function(context, *extra, *arguments)
    assert result, name
    print(ctypes.string_at(result[0].data, result[0].size).hex() if returns_bytes else "", flush=True)
