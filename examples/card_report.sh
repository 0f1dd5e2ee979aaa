#!/usr/bin/env bash
# Reports on a TON card and signs a file's hash with it, from the shell. Usage: card_report.sh FILE
set -euo pipefail

# With a real card, drop --simulate, and drop the PIN too: cardpipe then asks for it.
call() { cardpipe call --simulate ton "$@"; }

jq -n '{steps: [("getSerialNumber", "getRemainingPinTries", "getKeyChainInfo") | {name: ., method: "ton.\(.)"}]}' |
    call chain.run @- |
    jq -r '.results | "Card \(.getSerialNumber.message): \(.getRemainingPinTries.value) PIN tries, \(.getKeyChainInfo.numberOfKeys) keys"'

openssl dgst -sha256 -binary <"$1" | call ton.verifyPinAndSign data@=- hdIndex=0 pin=5555 --field message
