"""PostgreSQL as people have it: behind PgBouncer, at a provider's URL, or set up wrongly."""

import asyncio
import random
import socket
from collections import Counter
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import pytest
import trustme

from benchmarks.servers import free_port
from plainpage import Error, Settings
from plainpage.server.store import credits, keys
from plainpage.server.store import postgres as backend
from plainpage.server.store.postgres import parse_url, settings_in
from tests.conftest import require
from tests.helpers import fails
from tests.origin import long_article
from tests.postgres import find_pgbouncer, pgbouncer, query
from tests.server import Server, at_once, with_store


@pytest.fixture(scope="module")
def bouncer():
    program = require(find_pgbouncer(), "PgBouncer")
    return lambda url, **settings: pgbouncer(program, url, **settings)


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.new_database()


def setting(name):
    return (yield "SELECT current_setting($1)", name)[0][0]


def read_setting(url, name):
    reading = "SELECT current_setting($1)", name
    return with_store(Settings(database_url=url), lambda s: s.records.read(*reading))[0][0]


def refusal(url):
    with pytest.raises(Error) as caught:
        read_setting(url, "port")
    return str(caught.value)


@pytest.mark.parametrize("mode", ["direct", "session", "transaction"])
def test_credits_are_exact_and_transactions_keep_their_settings(postgres, bouncer, mode):
    async def work(store):
        await store.records.run(keys.create("a", 60))
        charges = (
            store.records.run(credits.Line(1, "2030-01-01", "/r").charge(0)) for _ in range(80)
        )
        reads = (keys.every_key(store.records) for _ in range(80))
        outcomes = await asyncio.gather(*charges, *reads, return_exceptions=True)
        errors = Counter(each.code for each in outcomes if isinstance(each, Exception))
        assert errors == {"INSUFFICIENT_CREDITS": 20}
        assert await store.records.run(setting("idle_in_transaction_session_timeout")) == "10s"
        assert await store.cache.run(setting("synchronous_commit")) == "off"
        # The cache's setting must not stay behind in a session that the records use next.
        durable = (store.records.run(setting("synchronous_commit")) for _ in range(10))
        assert set(await asyncio.gather(*durable)) == {"on"}
        named = await store.records.read("SELECT count(*) FROM pg_prepared_statements")
        assert (named[0][0] > 0) == (mode == "direct")

    direct = postgres.new_database()
    sessions = {"pool_mode": "transaction", "default_pool_size": 2} if mode == "transaction" else {}
    with bouncer(direct, **sessions) as pooled:
        with_store(Settings(database_url=direct if mode == "direct" else pooled), work)


def test_a_server_through_pgbouncer(postgres, bouncer, usual, origin):
    with (
        bouncer(postgres.new_database(), pool_mode="transaction") as pooled,
        Server(database_url=pooled, **usual) as server,
    ):
        account, page = server.new_account(20), origin.add("/", long_article())
        replies = at_once(30, lambda _: account.fetch(page, max=500))
        assert Counter(reply.status_code for reply in replies) == {200: 20, 402: 10}
        cursor = next(reply for reply in replies if reply.is_success).json()["next_cursor"]
        assert account.fetch(page, cursor=cursor).json()["content"].startswith("## Part")
        assert origin.paths == ["/"] and account.get("/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("scheme", "tail"),
    [
        ("postgres", "connect_timeout=10&sslmode=prefer&channel_binding=prefer&keepalives=1"),
        ("postgresql", "pgbouncer=true&connection_limit=1&pool_timeout=20&schema=public"),
        ("postgresql+asyncpg", "ssl=false&prepared_statement_cache_size=0"),
        ("postgresql+psycopg2", "gssencmode=disable&target_session_attrs=read-write&"),
        ("jdbc:postgresql", "sslmode=disable&supa=base-pooler.x"),
    ],
)
def test_urls_as_providers_print_them(url, scheme, tail):
    given = f"{url.replace('postgresql', scheme, 1)}?{tail}"
    assert read_setting(given, "application_name") == "plainpage"


@pytest.mark.parametrize(
    "tail", ["options=-c%20search_path%3Dours", "search_path=ours", "schema=ours"]
)
def test_settings_in_the_url_hold_however_pgbouncer_treats_them(postgres, bouncer, tail):
    direct = postgres.new_database()
    query(direct, "CREATE SCHEMA ours")
    with (
        bouncer(direct, pool_mode="transaction") as refusing,
        bouncer(direct, ignore_startup_parameters="options,search_path") as dropping,
    ):
        for each in (refusing, dropping, direct):
            assert read_setting(f"{each}?{tail}", "search_path") == "ours"
    assert query(direct, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'") == []


def test_tls(url, bouncer, tmp_path, monkeypatch):
    authority, roots = trustme.CA(), tmp_path / "roots.pem"
    authority.cert_pem.write_to_path(roots)
    assert "does not offer TLS" in refusal(f"{url}?sslmode=require")
    assert "channel_binding" in refusal(f"{url}?channel_binding=require")
    with bouncer(url, certificate=authority.issue_cert("127.0.0.1")) as secure:
        assert read_setting(f"{secure}?sslmode=require", "port")
        assert "SSL required" in refusal(f"{secure}?sslmode=disable")
        assert "file cannot be opened" in refusal(f"{secure}?sslmode=verify-ca&sslrootcert=/none")
        for demand in (
            "sslmode=require&channel_binding=require",
            "sslmode=verify-full",
            "ssl=true",
        ):
            assert "certificate was refused" in refusal(f"{secure}?{demand}")
            assert read_setting(f"{secure}?{demand}&sslrootcert={roots}", "port")
        monkeypatch.setenv("SSL_CERT_FILE", str(roots))
        assert read_setting(f"{secure}?sslrootcert=system", "port")
    with bouncer(url, certificate=authority.issue_cert("other.test")) as impostor:
        assert "mismatch" in refusal(f"{impostor}?sslmode=require&channel_binding=require")


@pytest.mark.parametrize(
    "tail", ["gssencmode=require", "require_auth=scram-sha-256", "requirepeer=db", "sslmode=on"]
)
def test_a_demand_that_cannot_be_met_is_refused(tail):
    with fails("INVALID_SETTING", tail.partition("=")[0]):
        parse_url(f"postgresql://db.test/pages?{tail}")


def test_a_bad_configuration_names_its_cause_and_not_the_password(postgres, bouncer):
    url = postgres.new_database()
    query(url, "CREATE ROLE guarded LOGIN PASSWORD 'hunter@2'")
    guarded = url.replace("test@", "guarded:hunter@2@")
    with bouncer(url) as pooled, socket.create_server(("127.0.0.1", 0)) as silent:
        elsewhere = "postgresql://guarded:hunter2@127.0.0.1:{}/pages?connect_timeout=1".format
        causes = {
            guarded.replace("hunter@2", "hunter3"): "password authentication failed",
            guarded.replace(":hunter@2", ""): "password",
            pooled.replace("tide", "hunter2"): "password authentication failed",
            f"{guarded}x": "does not exist",
            guarded: "permission denied for schema public",
            f"{guarded}?colour=blue": 'unrecognized configuration parameter "colour"',
            f"{guarded}?connect_timeout=soon": "connect_timeout must be",
            f"{guarded}?target_session_attrs=standby": "None of the hosts match",
            f"{url}?options=-c default_transaction_read_only=on": "read-only",
            elsewhere(free_port()): "connection was refused",
            elsewhere(silent.getsockname()[1]): "did not answer in time",
            elsewhere(99999): "not valid",
        }
        for wrong, cause in causes.items():
            said = refusal(wrong)
            assert cause in said and "hunter" not in said and "Try again" not in said, said


def test_a_password_is_understood_or_refused_but_never_shown():
    chance = random.Random(1)
    for _ in range(3000):
        password = "".join(chance.choices(["zq", "zq", "7", *"@/?#:&=[] "], k=chance.randint(1, 6)))
        for written in (quote(password, safe=""), password):
            try:
                address = parse_url(f"postgresql://ada:{written}@db.test:5432/pages?sslmode=allow")
            except Error as error:
                assert written is password and "zq" not in str(error)
            else:
                parts = urlsplit(address.dsn)
                assert (address.server, unquote(parts.password)) == ("db.test:5432", password)
                assert parse_qsl(parts.query) == [("sslmode", "allow")]


def test_options():
    assert settings_in(r"-c a=1 -cb=x\ y --c-d=2") == {"a": "1", "b": "x y", "c_d": "2"}


def test_a_statement_that_times_out_frees_its_connection_and_its_locks(url, monkeypatch):
    def hold():
        yield ("UPDATE keys SET name = '' WHERE id = 0",)
        yield ("SELECT pg_sleep(600)",)

    async def work(store):
        with monkeypatch.context() as patch:
            patch.setattr("plainpage.server.store.database.TIMEOUT_SECONDS", 0.3)
            hasty = backend.Postgres(parse_url(url), durable=True)
        with fails("SERVICE_UNAVAILABLE", "in time"):
            await hasty.run(hold())
        await store.records.run(credits.Line(0, "2030-01-01", "/r").charge(0))
        await hasty.close()

    with_store(Settings(database_url=url), work)
