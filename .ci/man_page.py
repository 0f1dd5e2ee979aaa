"""Prints cardpipe(1), made of the binary's own help, so that the two cannot disagree.

Usage: python3 .ci/man_page.py BINARY
"""

import re
import subprocess
import sys


def ask(*words: str) -> str:
    return subprocess.check_output([sys.argv[1], *words], text=True).strip()


def section(title: str, text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return "\n".join([f'.SH "{title}"', ".nf", *(rf"\&{line}" for line in escaped.splitlines()), ".fi"])


overview = ask("--help")
print(f'.TH CARDPIPE 1 "" "{ask("--version")}" "User Commands"')
print(".SH NAME\n" + r"cardpipe \- smart cards for any language, over JSON\-RPC on stdio")
print(section("DESCRIPTION", overview))
for command in dict.fromkeys(re.findall(r"^  cardpipe ([a-z-]+) ", overview, re.MULTILINE)):
    print(section(f"CARDPIPE {command.upper()}", ask(command, "--help")))
print(section("SEE ALSO", "The manual, which begins at /usr/share/doc/cardpipe/README.md; pcscd(8)."))
