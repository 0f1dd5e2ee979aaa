#!/usr/bin/env bash
# Prints one account's code for a script, and waits for the next one if this one is about to lapse.
# Usage: totp.sh ACCOUNT [FLAGS], such as: totp.sh cardpipe:demo --simulate security-key
set -euo pipefail
account=$1
shift

ask() { cardpipe call "$@" oath.getCodes "names=$(jq -cn --arg name "$account" '[$name]')" | jq -c '.codes[0]'; }

entry=$(ask "$@")
left=$(jq '(.validUntil // now + 60) - now | ceil' <<<"$entry")
if ((left < 3)); then
    sleep $((left > 0 ? left : 0))
    entry=$(ask "$@")
fi
jq -r .code <<<"$entry"
