def test_places_are_declared_and_undeclared(cli):
    wing = cli("structure", "add-wing", "shop", "--kind", "project", "--description", "The web shop", "--json")
    assert (wing["kind"], wing["description"]) == ("project", "The web shop")
    room = cli("structure", "add-room", "shop", "db", "--kind", "advice", "--description", "Tuning", "--json")
    assert (room["kind"], room["description"]) == ("advice", "Tuning")
    assert cli("taxonomy", "--json") == {"shop": {"db": 0}}
    cli("structure", "undeclare", "shop", "db")
    assert "never declared" in cli("structure", "undeclare", "shop", "db", code=3)
    assert cli("taxonomy", "--json") == {"shop": {}}
    cli("structure", "undeclare", "shop")
    assert cli("taxonomy", "--json") == {}


def test_rename_merge_and_undo(cli):
    for room in ("till", "payments"):
        cli("add", f"A note on {room}", "--wing", "shop", "--room", room)
    assert "shop/till -> shop/payments (1 drawer" in cli("structure", "merge", "shop", "till", "shop", "payments")
    assert "1 drawer back" in cli("structure", "undo-merge", "shop", "till")
    cli("structure", "rename", "shop", "till", "checkout", "--new-wing", "store")
    assert "store/checkout" in cli("structure", "redirects")
    cli("structure", "remove-redirect", "shop", "till")
    assert "No room" in cli("structure", "redirects")
