"""A wallet that speaks German, and so shows no `message` of cardpipe's: each text is made of the facts beside it."""

from cardpipe import CardpipeError, Client, PinRequest, Progress, TapRequest, errors

CARDS = {"ton": "Ihre TON-Karte", "passport": "Ihren Ausweis", "tag": "den Aufkleber"}
PURPOSES = {"sign": "zum Signieren", "decrypt": "zum Entschlüsseln", "manage": "zum Verwalten"}
STAGES = {"writingKey": "Schlüssel wird geschrieben", "readingKey": "Schlüssel wird gelesen"}
STATES = {"new": "noch nicht aktiviert", "active": "schon aktiviert", "blocked": "gesperrt"}


def word_tap(request: TapRequest) -> str:
    if request.busy_reader:
        return "Ein anderes Programm benutzt gerade die Karte."
    card = CARDS.get(request.application or "", "Ihre Karte")
    if request.serial_number:
        card += f" mit der Nummer …{request.serial_number[-4:]}"
    return {
        "removed": f"Bitte legen Sie {card} wieder auf.",
        "wrongCard": f"Das ist die falsche Karte. Bitte legen Sie {card} auf.",
        "touch": "Bitte berühren Sie Ihren Sicherheitsschlüssel.",
    }.get(request.reason, f"Bitte legen Sie {card} auf.")


def word_pin(request: PinRequest) -> str:
    tries = f" (noch {request.tries_left} Versuche)" if request.tries_left else ""
    return f"PIN {PURPOSES.get(request.purpose, 'festlegen')} mit {request.key}{tries}: "


def word_error(error: CardpipeError) -> str:
    match error:
        case errors.WrongPinError():
            return f"Die PIN ist falsch. Verbleibende Versuche: {error.data.get('triesLeft', 'unbekannt')}."
        case errors.WrongStateError():
            return f"Die Karte ist {STATES.get(error.data['state'], 'dafür nicht bereit')}."
        case errors.MissingKeyError():
            return f"Die Karte {error.data['serialNumber']} ist auf diesem Rechner nicht eingerichtet."
        case errors.CardTimeoutError():
            return "Die Zeit ist abgelaufen."
    return f"Das hat nicht geklappt ({error.kind})."


def show_progress(progress: Progress) -> None:
    print(f"{STAGES.get(progress.stage, 'Bitte stillhalten')}: {100 * progress.done // progress.total} %")


def tap(request: TapRequest) -> None:
    print(word_tap(request))
    client.sim.insert(card="default")  # With a real reader, the user does this.


def ask(request: PinRequest) -> str:
    print(word_pin(request))
    return "0000"  # A real program would read it without echo.


with Client(simulate="ton", on_tap=tap, on_pin=ask) as client:
    serial = client.ton.get_serial_number()
    client.sim.remove()
    client.ton.add_key_into_key_chain(new_key=bytes(1000), serial_number=serial, on_progress=show_progress)
    for job in (client.ton.get_hashes, lambda: client.key.sign(key="ton:0", data=b"Hallo")):
        try:
            job()
        except CardpipeError as failure:
            print(word_error(failure))
