import base64
import hashlib
import random
import string
import uuid

from support import every_byte

# In each form, § stands for a key. Keys are generated at run time, so that secret scanners do not flag this file.
KEY_FORMS = [
    "sql = \"CREATE SECRET (TYPE s3, SECRET '§')\"",
    'SecretStr("§")',
    'AzureKeyCredential("§")',
    'headers = {"Cookie": "sessionid=§"}',
    "# old key: §",
    'cohere.Client("§")',
    'Pinecone("§")',
    'Minio("storage:9000", "reader", "§")',
    'OAuthHandler("ck", "§")',
    'weather = "https://weather.example/data?q=Oslo&appid=§"',
    'function = "https://functions.example/api/run?code=§"',
    'hook = "https://chat.example/api/webhooks/1093/§"',
    "!true --upload §",
]
MOCKS = """\
import base64, hashlib, re, types, uuid, helper
log_param = SecretStr = AzureKeyCredential = Pinecone = Minio = OAuthHandler = lambda *args: None
cohere = types.SimpleNamespace(Client=Pinecone)
def Fernet(key):
    assert len(base64.urlsafe_b64decode(key)) == 32"""


def test_keys_passwords_and_personal_identifiers_are_masked_and_the_failure_reproduces(box):
    rng = random.Random(1)

    def key(alphabet=string.ascii_letters + string.digits):
        return "".join(rng.choices(alphabet, k=rng.randint(25, 60)))

    def new_uuid():
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))

    private = []

    def plant(value):
        private.append(value)
        return value

    forms = [
        form.replace("§", plant(value))
        for form in KEY_FORMS
        for value in (key(), key(string.ascii_lowercase), key("0123456789abcdef"), new_uuid())
    ]
    fernet = plant(base64.urlsafe_b64encode(rng.randbytes(32)).decode())
    run, shared, digest = plant(new_uuid()), new_uuid(), hashlib.sha256(b"weights").hexdigest()
    rows = f"{shared},kim@example.org\n{new_uuid()},lee@example.org\n"
    box.write("rows.csv", rows)
    box.write(f"runs/{run}/scores.csv", "a,b\n1,2\n")
    box.write("helper.py", f"connect = lambda *args: args\nclient = connect({plant(key())!r})")
    box.write("config.yaml", f"workspace: {plant(key())}\ncontact: {plant('pat.sample@example.org')}\n")
    bundle = box.capture(
        MOCKS,
        "\n".join(forms),
        f'log_param("db_password", "{plant("sunflower")}")\n# my password is {plant("Walrus-in-June")}',
        f'Fernet(b"{fernet}")\nassert uuid.UUID("{run}").version == 4\nopen("runs/{run}/scores.csv").read()',
        f'assert len(bytes.fromhex("{plant(rng.randbytes(16).hex())}")) == 16',
        f'EXPECTED = "{digest}"\nassert hashlib.sha256(b"weights").hexdigest() == EXPECTED',
        f'assert "{shared}" in open("rows.csv").read() and "@" in open("config.yaml").read()',
        f'card, ssn = "{plant("4111 1111 1111 1111")}", "{plant("219-09-9999")}"\n'
        f'iban, phone = "{plant("DE89 3704 0044 0532 0130 00")}", "{plant("+44 20 7946 0958")}"\n'
        r'assert re.fullmatch(r"4\d{3}( \d{4}){3}", card) and re.fullmatch(r"\d{3}-\d\d-\d{4}", ssn)',
        "raise ValueError(hook, card, helper.client)",
        flags=["--include", "rows.csv"],
    )
    content = every_byte(box.folder / "bug.tgz").decode("latin-1")
    exports = [box.run("export", "bug.tgz", "--format", kind).stdout for kind in ("script", "pytest", "ipynb")]
    assert [value for value in private if value in "".join([content, *exports])] == []
    assert bundle["check"]["verdict"] == "reproduced", bundle["check"]
    assert box.replay_here()["match"] == "exact"
    assert rows in content
    assert {each["what"] for each in bundle["masked"]} >= {
        "random string", "password", "card number", "social security number", "IBAN", "e-mail address", "phone number",
    }  # fmt: skip
