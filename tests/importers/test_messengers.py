"""Telegram, WhatsApp and Open WebUI."""

import json
from datetime import UTC, datetime

import pytest

from graphpalace import InputError, Palace
from graphpalace_plugins.importers import import_path
from tests.importers.chat_samples import damaged, write, zipped
from tests.importers.store_builders import saved
from tests.support import WordEmbedder, said


@pytest.fixture
def palace(clock):
    config = {"context": {"timezone": "Europe/Oslo"}}
    with Palace(":memory:", embedder=WordEmbedder(), clock=clock, config=config) as opened:
        yield opened


def told(palace):
    return [(each.speaker, each.content, f"{each.at:%Y-%m-%d %H:%M}") for each in palace.list(order="stored")]


def telegram_message(id, text, **fields):
    sender = {"from": "Sunniva", "from_id": "user1"}
    return {"id": id, "type": "message", "date": "2024-05-06T08:00:00", **sender, "text": text} | fields


LINK = {"type": "text_link", "text": "the rules", "href": "https://farm.invalid"}
FARM = {
    "name": "Farm",
    "type": "private_group",
    "id": 4100,
    "messages": [
        {"id": 1, "type": "service", "actor_id": "user1", "action": "create_group", "text": ""},
        telegram_message(2, ["Do ", {"type": "bold", "text": "not"}, " feed the goats, see ", LINK]),
        telegram_message(3, "The new barn", photo="photos/1.jpg", date_unixtime="1715000400"),
        telegram_message(4, "", file="stickers/1.webp"),
        telegram_message(5, "I am allergic to hay", forwarded_from="Eskil"),
        telegram_message(6, "", poll={"question": "Shear when?", "answers": [{"text": "May"}, {"text": "June"}]}),
    ],
}
FROM_THE_FARM = [
    ("Sunniva", "Do not feed the goats, see the rules (https://farm.invalid)", "2024-05-06 06:00"),
    ("Sunniva", "The new barn", "2024-05-06 13:00"),
    ("Eskil", "I am allergic to hay", "2024-05-06 06:00"),
    ("Sunniva", "Shear when?\n- May\n- June", "2024-05-06 06:00"),
]


@pytest.mark.parametrize("sort_keys", [False, True])
def test_telegram_gives_one_chat_alone_or_with_the_account(palace, tmp_path, sort_keys):
    saved(tmp_path / "ChatExport/result.json", json.dumps(FARM, indent=1, sort_keys=sort_keys))
    report = import_path(palace, zipped(tmp_path / "ChatExport"))
    assert told(palace) == FROM_THE_FARM
    assert (report.format, report.skipped) == ("telegram", {"image or other file": 2, "join, leave or other notice": 1})
    assert {(each.conversation, each.wing, each.room) for each in palace.list()} == {
        ("telegram:4100", "telegram", "Farm")
    }

    bot = {"name": "Weather", "type": "bot_chat", "id": 7, "messages": [telegram_message(2, "Rain", from_id="user7")]}
    account = {"about": "Here is the data you requested.", "chats": {"about": "Your chats", "list": [FARM, bot]}}
    report = import_path(palace, saved(tmp_path / "all.json", json.dumps(account, sort_keys=sort_keys)))
    assert (report.added, report.already_there) == ({"messages": 1}, {"messages": 4})
    assert said(palace, "telegram:7") == [("assistant", "Rain")]


def test_telegram_in_html_is_refused_with_the_fix(palace, tmp_path):
    saved(tmp_path / "ChatExport/messages.html", "<!DOCTYPE html>\n<html><head><title>Exported Data</title>")
    with pytest.raises(InputError, match="Machine-readable JSON"):
        import_path(palace, tmp_path / "ChatExport")


STAMPS = {
    "British": ("14/03/2022, 09:05 - ", "02/04/2022, 18:40 - "),
    "American": ("3/14/22, 9:05\u202fAM - ", "4/2/22, 6:40\u202fPM - "),
    "German": ("14.03.22, 09:05 - ", "02.04.22, 18:40 - "),
    "Spanish": ("14/3/22, 9:05 a.\xa0m. - ", "2/4/22, 6:40 p.\xa0m. - "),
    "Swedish": ("2022-03-14 09:05 - ", "2022-04-02 18:40 - "),
    "Chinese": ("2022/3/14 上午9:05 - ", "2022/4/2 晚上6:40 - "),
    "Korean": ("2022. 3. 14. 오전 9:05 - ", "2022. 4. 2. 오후 6:40 - "),
    "Arabic": ("١٤\u200f/٣\u200f/٢٠٢٢، ٩:٠٥ ص - ", "٢\u200f/٤\u200f/٢٠٢٢، ٦:٤٠ م - "),
    "Canadian French": ("2022-03-14, 9 h 05 - ", "2022-04-02, 18 h 40 - "),
    "Thai": ("14/3/65 09:05 - ", "2/4/65 18:40 - "),
    "an iPhone": ("[14/03/2022, 09:05:11] ", "\u200e[02/04/2022, 18:40:59] "),
    "a Finnish iPhone": ("[14.3.2022 klo 9.05.11] ", "[2.4.2022 klo 18.40.59] "),
}


@pytest.mark.parametrize("phone", STAMPS)
def test_whatsapp_in_the_phones_language(palace, tmp_path, phone):
    first, later = STAMPS[phone]
    lines = [f"{first}Runa: The plumber comes: Friday", "", "Bring cash", f"{later}+47 555 01: ok", f"{later}Runa: ok"]
    report = import_path(palace, saved(tmp_path / "WhatsApp Chat with Runa.txt", "\r\n".join(lines), "utf-8-sig"))
    assert told(palace) == [
        ("Runa", "The plumber comes: Friday\n\nBring cash", "2022-03-14 08:05"),
        ("+47 555 01", "ok", "2022-04-02 16:40"),
        ("Runa", "ok", "2022-04-02 16:40"),
    ]
    assert (report.format, report.skipped) == ("whatsapp", {})
    assert {(each.conversation, each.wing, each.room) for each in palace.list()} == {
        ("whatsapp:Runa", "whatsapp", "Runa")
    }


def test_whatsapp_from_either_phone_is_one_chat_without_what_the_app_added(palace, tmp_path):
    android = [
        "Messages and calls are end-to-end encrypted. Tap to learn more.",
        'Runa changed the subject to "Flat: repairs"',
        "Runa: <Media omitted>",
        "Runa: IMG-20220314-WA0001.jpg (file attached)\nThe leak",
        "Runa: This message was deleted",
        "Runa: Use <div> <This message was edited>",
    ]
    iphone = [
        "Flat: \u200eMessages and calls are end-to-end encrypted.",
        "~\u202fRuna: \u200e<attached: 00000001-PHOTO.jpg>",
        "~\u202fRuna: The leak \u200eimage omitted",
        "~\u202fRuna: Use <div> \u200e<This message was edited>",
        "~\u202fRuna: Fixed",
    ]
    saved(tmp_path / "WhatsApp Chat with Flat (1).txt", "".join(f"14/03/2022, 09:05 - {line}\n" for line in android))
    saved(tmp_path / "WhatsApp Chat - Flat/_chat.txt", "".join(f"[14/03/2022, 09:05:30] {line}\n" for line in iphone))
    report = import_path(palace, tmp_path / "WhatsApp Chat with Flat (1).txt")
    assert report.skipped == {"join, leave or other notice": 3, "image or other file": 2}
    report = import_path(palace, zipped(tmp_path / "WhatsApp Chat - Flat"))
    assert report.skipped == {"join, leave or other notice": 1, "image or other file": 2}
    assert [line[:2] for line in told(palace)] == [("Runa", "The leak"), ("Runa", "Use <div>"), ("Runa", "Fixed")]


def test_whatsapp_dates_in_doubt_are_settled_by_their_order_or_by_the_user(palace, tmp_path):
    def chat(*dates):
        return saved(tmp_path / "chat.txt", "".join(f"{date}, 12:00 - Runa: Hello {date}\n" for date in dates))

    with pytest.raises(InputError, match=r"line 1.*--format whatsapp-day-first"):
        import_path(palace, chat("03/04/2022"))
    with pytest.raises(InputError, match=r"line 2.*31/02/2022"):
        import_path(palace, chat("14/02/2022", "31/02/2022"))
    assert palace.count() == 0
    import_path(palace, chat("03/04/2022"), format="whatsapp-month-first")
    import_path(palace, chat("05/01/2023", "02/03/2023"))
    assert [line[2][:10] for line in told(palace)] == ["2022-03-04", "2023-01-05", "2023-03-02"]


def test_a_chat_among_notes_is_read_as_a_chat_and_a_log_is_not(palace, tmp_path):
    saved(tmp_path / "notes/Runa.txt", "14/03/2022, 09:05 - Runa: Friday")
    saved(tmp_path / "notes/server.txt", "[2022-03-14 09:05:00] app.INFO: started")
    saved(tmp_path / "notes/diary.txt", "2024-03-01 09:00 - Standup: ship it\n2024-03-01 11:30 - Fixed the rounding")
    assert import_path(palace, tmp_path / "notes").added == {"messages": 1, "documents": 2}


def test_whatsapp_keeps_what_only_looks_like_the_apps_own(palace, tmp_path):
    lines = ['Robert "Bob" Smith: <insert joke here>', "Runa: \u200eLocation: https://maps.invalid/?q=1,2"]
    for year in (2023, 2024):
        chat = "".join(f"[14/03/{year}, 09:05:30] {line}\n" for line in lines)
        import_path(palace, saved(tmp_path / f"WhatsApp Chat with Trip ({year}).txt", chat))
    assert [(each.speaker, each.content) for each in palace.list(room="Trip (2023)", order="stored")] == [
        ('Robert "Bob" Smith', "<insert joke here>"),
        ("Runa", "Location: https://maps.invalid/?q=1,2"),
    ]


def test_whatsapp_with_dates_of_another_form_is_refused(palace, tmp_path):
    with pytest.raises(InputError, match="a date and then a time"):
        import_path(palace, saved(tmp_path / "WhatsApp Chat with Lan.txt", "21:05, 13/3/2024 - Lan: Chào"))


def open_webui(id, user="u1", **fields):
    reasoning = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hm\n</details>\n'
    output = [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": "At nine"}]}]
    messages = {
        "m1": {"parentId": None, "role": "user", "content": "Name a port", "files": [{"type": "image"}]},
        "m2": {"parentId": "m1", "role": "assistant", "content": "Bergen", "timestamp": 1_700_000_060},
        "m3": {"parentId": "m1", "role": "assistant", "content": f"{reasoning}Tromsø", "timestamp": 1_700_000_120},
        "m4": {"parentId": "m3", "role": "assistant", "content": "", "output": output, "timestamp": 1_700_000_180},
    }
    chat = {"title": "Ports", "models": ["qwen"], "history": {"messages": messages, "currentId": "m4"}}
    return {"id": id, "user_id": user, "chat": chat, "created_at": 1_700_000_000} | fields


def test_open_webui_follows_the_branch_that_was_kept(palace, tmp_path):
    report = import_path(palace, write(tmp_path / "chat-export.json", [open_webui("a")]))
    assert said(palace, "open-webui:a") == [("user", "Name a port"), ("assistant", "Tromsø"), ("assistant", "At nine")]
    assert palace.list(order="stored")[0].at == datetime.fromtimestamp(1_700_000_000, UTC)
    assert report.skipped == {
        "image or other file": 1,
        "tool call, tool result or reasoning": 2,
        "message on a discarded branch": 1,
    }
    legacy = open_webui("a")["chat"] | {"id": "a"}
    assert import_path(palace, write(tmp_path / "legacy.json", [legacy])).already_there == {"messages": 3}


def test_open_webui_keeps_its_users_apart(palace, tmp_path):
    file = write(tmp_path / "all-chats.json", [open_webui("a", "ana"), open_webui("b", "ben")])
    with pytest.raises(InputError, match="--tenant"):
        import_path(palace, file)
    import_path(ben := palace.for_tenant("ben"), file)
    assert {drawer.conversation for drawer in ben.list()} == {"open-webui:b"}


@pytest.mark.parametrize(("format", "export"), [("telegram", FARM), ("open-webui", [open_webui("a")])])
def test_a_field_of_the_wrong_type_is_at_worst_an_input_error(palace, tmp_path, format, export):
    outcomes = set()
    for each in damaged(export):
        (file := tmp_path / "export.json").write_text(json.dumps(each))
        try:
            outcomes.add(import_path(palace, file, format=format, dry_run=True).format)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {format, "refused"}
