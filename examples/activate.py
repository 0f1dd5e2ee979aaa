"""Activates a new TON card, and checks at each step that it is the card of these papers."""

from cardpipe import Client, errors

with Client(simulate="none", on_tap=print) as client:
    # With a real card, drop `simulate` and type in what is printed on its papers.
    papers = client.sim.create(kind="ton", state="new", seed=False)
    client.sim.insert(card=papers["card"])
    serial_number = papers["serialNumber"]

    hashes = client.ton.generate_seed_and_get_hashes(serial_number=serial_number)
    print("The card's hashes, for its issuer to confirm:", hashes["ecsHash"].hex(), hashes["epHash"].hex())

    def activate(common_secret: bytes) -> None:
        chain = client.chain()
        chain.ton.get_hashes().expect({"ecsHash": hashes["ecsHash"], "epHash": hashes["epHash"]})
        chain.ton.turn_on_wallet(
            new_pin="1234",
            authentication_password=papers["authenticationPassword"],
            common_secret=common_secret,
            initial_vector=papers["initialVector"],
            serial_number=serial_number,
        )
        chain.run()

    try:
        activate(bytes(32))
    except errors.WrongSecretError as error:
        print("A typo costs nothing:", error)
    activate(papers["commonSecret"])
    print("The card is", client.ton.get_ton_applet_state())
