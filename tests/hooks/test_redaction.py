import hashlib

import pytest

from benchmarks.redaction import drawn, forms
from graphpalace_plugins.hooks import Redaction
from graphpalace_plugins.hooks.redaction import as_first_redacted, graphpalace_redact

RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def redacted(text):
    event = Redaction(text=text)
    graphpalace_redact(event)
    return event.text


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("redis://:{}@cache.invalid:6379/0", "p@ss/w0rd"),
        ("mail me@x.invalid, db is mysql://root:{}@db.invalid", "hunter"),
        ("my key is {} ok", f"sk-proj-{RANDOM}"),
        ("token {}.", f"ghp_{RANDOM}"),
        ("aws {} here", "AKIA" + "Q7" * 8),
        ("slack {}", f"xoxb-1234-{RANDOM}"),
        ("jwt {} ok", f"eyJ{RANDOM}.{RANDOM}.{RANDOM}"),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("curl -u ana:{} https://x.invalid", "hunter"),
        ("export DB_PASSWORD={}", "hunter"),
        ("gh secret set DB_PASS --body {}", "hunter2"),
        ("gh secret set DB -R ana/shop -b '{}'", "correct horse"),
        ("vault kv put -mount=kv secret/db value={} ca=@ca.pem", "hunter2"),
        ("vault login {}", "hunter2"),
        ("fly secrets set DB={} --app=shop", "hunter"),
        ("kubectl create secret generic db --from-file=ca=certs --from-literal=db={}", "hunter"),
        ("az keyvault secret set --name db --value {}", "hunter"),
        ("aws ssm put-parameter --name db --value {}", "hunter"),
        ("aws secretsmanager create-secret --name db --secret-string '{}'", '{"db": "hunter"}'),
        ("dotnet user-secrets set Db {}", "hunter"),
        ("pulumi config set --secret db {}", "hunter"),
        ("AWS_SECRET_ACCESS_KEY = {}", "wJalr/K7MDENG+bPx"),
        ('{{"api_key": "{}", "user": "ana"}}', "plain words"),
        ("Server=db;Pwd={};Port=1", "hunter"),
        ("My password is {}.", "Plum-Otter-77"),
        ("My password was {}", "Hunter22x"),
        ("**Password:** {}", "Hunter22x"),
        ("mysql -u root -p{} shop", "hunter"),
        ("password={} and more", "ab;Cd99,xyz"),
        ("the token is {}.", "9f2c4e1a77b3"),
        ("GITHUB_TOKEN={}", "abcdef"),
        ("the password for the wifi is '{}', thanks", "correct horse"),
        ("user: ana\npassword: {}\nport: 1", "hunter"),
        ("here\n{}\nthere", f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----"),
        ("cut short: {}\n\nany idea?", f"-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{RANDOM}"),
    ],
)
def test_the_credential_goes_and_the_rest_stays(template, secret):
    result = redacted(template.format(secret))
    before, after = template.format("\0").split("\0")
    assert result.startswith(f"{before}[REDACTED ") and result.endswith(f"]{after}")
    assert secret not in result and result.count("[REDACTED") == 1
    assert redacted(result) == result


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password, and the password is too hard to reset.",
        'Use gh secret set DB --body "$DB", then vault login -method=oidc && make MODE=fast',
        "The secret is patience. The secret: more butter.",
        "commit 3fa91c2e7b5d4a6f8091a2b3c4d5e6f708192a3b, order QX-4471, id 123e4567-e89b-12d3-a456-426614174000",
        "see http://localhost:8080/users/@ana and mail ana@x.invalid",
        "max_tokens=800, password = getpass(), api_key=os.environ['KEY'], token=$TOKEN",
        "scikit-learn is sk-learn-for-short-in-some-circles",
        "the bearer of bad news",
        "The secret to my bread is 24-hour fermentation. The price of the token is 0.35 dollars.",
        "pad(eos_token=tokenizer.eos_token)",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redacted(text) == text


@pytest.mark.parametrize("form", forms("tuning"))
def test_the_table_of_credentials_and_innocent_text(form):
    for seed in range(5):
        case = drawn(form, seed)
        assert not case.fails(redacted), redacted(case.text)
        assert redacted(redacted(case.text)) == redacted(case.text)


def test_the_first_rules_give_what_the_first_release_gave():
    """The hash was taken with that release's own code."""
    texts = [drawn(form, 0).text for form in forms("held_out")]
    results = "\0".join(map(as_first_redacted, [*texts, " ".join(texts), "\r\n".join(texts).upper()]))
    assert hashlib.sha256(results.encode()).hexdigest()[:16] == "ed5792ac74e79bf9"


def test_a_letter_that_grows_in_lower_case_hides_nothing():
    assert redacted("İİİ DB_PASSWORD=hunter") == "İİİ DB_PASSWORD=[REDACTED secret]"
