"""The admin API, and the commands that do the same."""

import json
import time

import pytest

from plainpage.server.http.dialects.admin import KeyReply
from tests.helpers import run_cli
from tests.server import Server
from tests.service.operating import TOKEN, Operator

ROUTES = [
    *(("POST", "/admin/keys"), ("GET", "/admin/keys"), ("GET", "/admin/usage")),
    *((method, "/admin/keys/1") for method in ("GET", "PATCH", "DELETE")),
    ("POST", "/admin/keys/1/topup"),
]
POLICY = {"rate_second": 5, "rate_minute": 50, "monthly_credits": 20}


@pytest.fixture(scope="module")
def administered(new_store, usual):
    with Server(**new_store(), **usual, admin_token=TOKEN) as running:
        yield running


@pytest.fixture
def operator(administered):
    return Operator(administered)


def test_without_a_token_there_is_no_admin_api(server, account):
    nowhere = account.get("/nowhere")
    for method, path in ROUTES:
        for token in (TOKEN, "", account.key):
            bearer = {"Authorization": f"Bearer {token}".strip()}
            reply = account.request(method, path, headers=bearer)
            assert (reply.status_code, reply.json()) == (404, nowhere.json())
    assert "admin" not in account.get("/openapi.json").text + account.get("/docs").text


def test_only_the_token_gets_in_and_it_opens_nothing_else(administered, operator, origin):
    key, anyone = operator.new_account().key, administered.account(None)
    wrong = ["Bearer", f"Bearer {key}", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", b"Bearer \xff"]
    for headers in [{}, {"X-API-Key": key}, *({"Authorization": value} for value in wrong)]:
        for method, path in ROUTES:
            reply = anyone.request(method, path, headers=headers, content=b"{not json")
            assert (reply.status_code, reply.json()["error"]["code"]) == (401, "UNAUTHORIZED")
    refused = operator.fetch(origin.add("/"))
    assert refused.json()["code"] == "INVALID_API_KEY" and origin.paths == []
    assert TOKEN[:-1] not in administered.log + refused.text and key not in administered.log
    (converter,) = administered.family("converter")
    assert TOKEN not in str(converter.environ())
    schema = anyone.get("/openapi.json").json()
    assert schema["paths"]["/admin/keys"]["post"]["security"] == [{"bearer": []}]
    assert "monthly_credits" in anyone.get("/docs").text


def test_the_life_of_a_key(administered, operator, origin):
    fields = {"domains": ["Bücher.Example.", "127.0.0.1"], "expires": "2999-01-01T01:00+01:00"}
    reply = operator.post("/admin/keys", json={"name": "ada", "credits": 2, **POLICY, **fields})
    made = reply.json()
    key, path = made.pop("key"), f"/admin/keys/{made['id']}"
    policy = POLICY | {"domains": ["xn--bcher-kva.example", "127.0.0.1"], "expires": 32472144000}
    assert made.items() >= (policy | {"balance": 2, "state": "active"}).items()
    assert KeyReply.model_validate(made, strict=True).model_dump() == made
    assert reply.headers["Cache-Control"] == "no-store"
    assert made == operator.get(path).json() and made in operator.get("/admin/keys").json()["keys"]
    assert "already" in operator.post("/admin/keys", json={"name": "ada"}).text

    ada, url = administered.account(key), origin.add("/")
    assert ada.get("/usage").json()["policy"] == policy
    assert [ada.fetch(url).status_code, ada.get(f"/md/{url}").status_code] == [200, 200]
    assert ada.fetch(url).status_code == 402
    topped = operator.post(f"{path}/topup", json={"credits": 5}).json()
    assert (topped["granted"], topped["balance"], topped["used_this_month"]) == (7, 5, 2)

    changed = operator.patch(path, json={"name": "ada2", "domains": None, "rate_second": 9}).json()
    assert changed == topped | {"name": "ada2", "domains": None, "rate_second": 9}
    for credits, granted in ((None, None), (10, 12)):
        changed = operator.patch(path, json={"credits": credits}).json()
        assert (changed["granted"], changed["balance"]) == (granted, credits)

    assert operator.delete(path).json()["state"] == "revoked"
    assert ada.fetch(url).json()["code"] == "INVALID_API_KEY"
    assert "revoked" in operator.patch(path, json={"credits": 5}).text
    today = time.strftime("%Y-%m-%d", time.gmtime())
    rows = [
        {"key_id": made["id"], "name": "ada2", "day": today, "route": route, "credits": 1}
        for route in ("/fetch", "/md")
    ]

    def usage(**asked):
        return operator.get("/admin/usage", params=asked).json()

    assert usage(key_id=made["id"], since=today, until=today) == {"usage": rows, "total": 2}
    assert all(row in usage()["usage"] for row in rows)
    assert usage(until="2020-01-01") == usage(since="2999-01-01") == {"usage": [], "total": 0}
    assert usage(key_id=9999)["error"]["code"] == "NOT_FOUND"
    assert usage(key="ada2")["error"]["code"] == "INVALID_PARAM"


def test_a_bad_field_is_named_and_changes_nothing(operator):
    account = operator.new_account()
    before = operator.get("/admin/keys").json()
    for name, values in {
        "domain": [["example.com"]],
        "name": [None, " ", "a\nb", "a\0", "\ud800", "x" * 101, 5],
        "credits": [-1, 10**30, 1.5, "5", True],
        "domains": ["example.com", [""], ["*.a.com"], ["https://a.com"], [5], ["a.com"] * 1001],
        "rate_second": [0],
        "expires": ["soon", "", -1, 10**12, "0001-01-01"],
        "monthly_credits": [-1],
    }.items():
        for value in values:
            body = json.dumps({"name": "new", name: value})
            for method, path in (("POST", "/admin/keys"), ("PATCH", account.path)):
                kind = {"Content-Type": "application/json"}
                reply = operator.request(method, path, content=body, headers=kind)
                assert reply.status_code == 400, (name, value)
                assert reply.json()["error"]["message"].startswith(f"{name} "), (name, value)
    assert operator.post("/admin/keys", json={}).json()["error"]["code"] == "MISSING_PARAM"
    for path in ("/admin/keys/0", "/admin/keys/9999"):
        assert operator.delete(path).status_code == 404
    assert operator.get("/admin/keys").json() == before


def test_the_first_key_of_a_keyless_server_is_made_through_a_proxy(tmp_path, usual, origin):
    with Server(data_dir=tmp_path, **usual, admin_token="short") as server:
        anyone, url = server.account(None), origin.add("/")
        proxied = {"Host": "pages.example", "X-Forwarded-For": "203.0.113.9"}
        admin = proxied | {"Authorization": "Bearer short"}
        assert anyone.fetch(url).status_code == 200
        assert anyone.get("/admin/keys").status_code == 401
        assert anyone.get("/admin/keys", headers=proxied).status_code == 403
        assert anyone.get(f"/md/{url}", headers=admin).status_code == 403
        key = anyone.post("/admin/keys", json={"name": "ada"}, headers=admin).json()["key"]
        assert anyone.fetch(url).status_code == 401
        assert server.account(key).get(f"/md/{url}", headers=proxied).status_code == 200
        assert "short enough to guess" in server.log

        def usage(*arguments):
            return run_cli("keys", "usage", *arguments, PLAINPAGE_DATA_DIR=tmp_path).stdout

        assert [line.split()[-1] for line in usage().splitlines()] == ["ROUTE", "/fetch", "/md"]
        (row,) = json.loads(usage("ada", "--since", "2020-01-01", "--format", "json"))
        assert (row["name"], row["route"], row["credits"]) == ("ada", "/md", 1)


def test_a_policy_on_the_command_line():
    def keys(words, *more):
        return run_cli("keys", *words.split(), *more)

    flags = "--rate-second 5 --rate-minute 50 --monthly-credits 20 --expires 2020-01-01"
    assert keys(f"create ada --domains A.com,b.com:81 --domains c.com {flags}").returncode == 0
    assert keys("list").stdout.endswith(
        "expired  only a.com, b.com:81, c.com; 5 a second; 50 a minute; 0 of 20 this month; "
        "until 2020-01-01T00:00:00Z\n"
    )
    changed = keys("change ada --clear expires --clear rate-second --credits 3 --domains", "")
    assert "active   no sites; 50 a minute" in changed.stdout
    (listed,) = json.loads(keys("list --format json").stdout)
    expected = {"domains": [], "expires": None, "rate_second": None, "balance": 3}
    assert listed.items() >= (POLICY | expected).items()
    assert "both" in keys("change ada --credits 1 --clear credits").stderr
    assert "domains is invalid: '*.a.com'" in keys("create bob --domains *.a.com").stderr
