import pytest

from graphpalace.context.need import need_of

CHATTER = "The slow breakfasts by the lake have become the nicest part of the week. " * 2


@pytest.mark.parametrize(
    ("message", "needs"),
    [
        ("Thanks!", "nothing"),
        ("ok go ahead", "nothing"),
        ("Continue.", "nothing"),
        ("Danke, weiter", "nothing"),
        ("👍", "nothing"),
        ("I see, thanks!", "nothing"),
        ("Am I working tomorrow?", "follows"),
        ("Can you resend the backup script?", "past reply"),
        ("I need the backup script you wrote", "past reply"),
        ("Write a limerick about tides", ""),
        ("I was thinking of baking bread.", ""),
        ("What's my dentist called?", "past"),
        ("When did I renew the passport", "past"),
        ("How many concerts did I go to?", "past broad"),
        ("Which books have I read?", "past broad"),
        ("List the planets", ""),
        ("Send the cover letter again", "past reply"),
        (f"{CHATTER} Any tips for days like Monday was?", "past in_passing"),
        (f"{CHATTER} Which tent did I buy?", "past"),
        ("Where did we leave off?", "past latest"),
        ("Let’s pick up from last time", "past latest"),
        ("Where did we leave off on the tax module?", "past ending"),
        ("and her birthday?", "follows"),
        ("and why is that?", "follows"),
    ],
)
def test_a_messages_wording_tells_its_need(message, needs):
    assert {name for name, holds in need_of(message)._asdict().items() if holds} == set(needs.split())


def test_a_follow_up_asks_what_the_question_before_it_asked():
    earlier = ["Which tents did you suggest?", "Three of them."]
    assert need_of("what about the second one?", earlier).reply
    assert not need_of("Write a limerick about tides", earlier).past
