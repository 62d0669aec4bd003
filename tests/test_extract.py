"""`extract`: selectors, the model's protocol, evidence, and the limits of a schema."""

import json
import random
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

import plainpage
from tests.models import Endpoint, completion
from tests.origin import PROSE, Origin, article

URL = "https://example.com/harbour/fees"
FEES = article(
    "Harbour fees",
    f"""<p>{PROSE}</p><p>There are 25 berths. The mooring fee is $1,250.50 a year.</p>
    <p>The office opened on 3 March 2021, and has served 1.2 million visitors. Dogs are not
    allowed. The deposit is <del>$90</del> $75, and the late fee is 25 dollars.</p>
    <p>Showers: yes</p><p>Write to <a href="/office">Ana Müller</a>. Version 4.7.1 opens at 08:15.</p>
    <p hidden>The secret fee is 999.</p>""",
)
SHOP = """<html lang=de><title>Laden</title><meta property=og:type content=shop><style>.x{display:none}</style>
<h1>Boote</h1><div class=card><a href="a"> Jolle </a><b><del>1.499 €</del> 1.299 €</b><i>rot</i><i>blau</i>
<time datetime=2024-05-01>gestern</time></div><div class=card><a href=/b>Kutter<span class=x>geheim</span></a>
<b>2,50 € bis 3 €</b></div><div class=card hidden><a href=c>Versteckt</a></div><p id=n>10<sup>3</sup> m</p>"""


def shape(**properties):
    named = {k: {"type": v} if isinstance(v, str) else v for k, v in properties.items()}
    return {"type": "object", "properties": named}


def css(selector, kind="string", **more):
    return {"type": kind, "x-css": selector, **more}


@pytest.fixture
def model():
    with Origin() as server:
        yield Endpoint(server)


@pytest.fixture
def ask(model):
    def extract(schema, html=FEES, prompt=None, **settings):
        given = plainpage.Settings(**model.settings, **settings)
        return plainpage.extract(plainpage.convert(html, URL), schema, given, prompt=prompt)

    return extract


def codes(found):
    return [warning.code for warning in found.warnings]


def refusal(call, *arguments, **keywords):
    with pytest.raises(plainpage.Error) as raised:
        call(*arguments, **keywords)
    return raised.value


@pytest.mark.parametrize("options", [{}, {"main": False}, {"select": "h1"}])
def test_selectors_read_nested_and_repeated_values_as_they_are_shown(options):
    card = shape(
        name=css("a"),
        url=css("a::attr(href)"),
        price=css("b", "number"),
        colours=css("i", "array", items={"type": "string"}),
        added=css("time", format="date"),
    )
    schema = shape(
        kind=css("meta[property]"),
        length=css("#n"),
        first=shape(name=css("> a")) | {"x-css": ".card"},
        boats=css(".card", "array", items=card),
    )
    found = plainpage.extract(plainpage.convert(SHOP, URL, **options), schema)
    assert found.data == {
        "kind": "shop",
        "length": "10^3 m",
        "first": {"name": "Jolle"},
        "boats": [
            {"name": "Jolle", "url": "https://example.com/harbour/a", "price": 1299,
             "colours": ["rot", "blau"], "added": "2024-05-01"},
            {"name": "Kutter", "url": "https://example.com/b", "price": None, "colours": [], "added": None},
        ],
    }  # fmt: skip
    assert found.evidence["/boats/0/name"] == plainpage.Evidence(
        True, "Jolle", f"{URL}#:~:text=Jolle"
    )
    assert not found.evidence["/boats/1/price"].supported
    assert found.evidence["/boats/1/price"].text == "2,50 € bis 3 €"
    assert "/boats/1/price, /boats/1/colours, /boats/1/added" in found.warnings[-1]


def test_a_list_at_the_top_and_a_selector_on_its_items():
    schema = {"type": "array", "items": css(".card a", pattern="^J")}
    found = plainpage.extract(plainpage.convert(SHOP), schema)
    assert found.data == ["Jolle", "Kutter"]
    assert "SCHEMA_MISFIT" in codes(found) and found.evidence["/1"].supported


def test_selectors_ask_no_model_and_the_model_is_asked_only_for_the_rest(model, ask):
    assert ask(shape(title=css("h1"))).data == {"title": "Harbour fees"}
    assert not model.requests
    model.says({"fee": 1250.5})
    found = ask(shape(fee="number", title=css("h1")), prompt="In dollars.", model_api_key="k")
    assert list(found.data.items()) == [("fee", 1250.5), ("title", "Harbour fees")]
    [request] = model.requests
    assert (request["model"], request["temperature"]) == ("small", 0)
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["fee"]
    assert '"fee"' in request["messages"][0]["content"] and "In dollars." in str(request)
    assert "999" not in model.texts[0] and model.headers[0]["Authorization"] == "Bearer k"


def test_without_a_model_nothing_is_downloaded_and_the_error_says_what_to_set(origin, settings):
    error = refusal(plainpage.extract, origin.add("/"), shape(fee="number"), settings)
    assert error.code == "MODEL_NOT_SET" and "PLAINPAGE_MODEL_URL" in error.message
    assert not origin.requests


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("fee", 1250.5, "The mooring fee is $1,250.50 a year."),
        ("fee", "1250.50", "The mooring fee is $1,250.50 a year."),
        ("berths", 25, "There are 25 berths."),
        ("late_fee", 25, "the late fee is 25 dollars"),
        ("deposit", 75, "$75"),
        ("visitors", 1_200_000, "1.2 million"),
        ("opened", "2021-03-03", "3 March 2021"),
        ("contact", "ana müller", "Ana Müller"),
        ("office", "https://example.com/office", "Ana Müller"),
        ("currency", "USD", "$"),
        ("showers", True, "Showers: yes"),
        ("fee", 250.5, None),
        ("fee", 1250, None),
        ("fee", 999, None),
        ("deposit", 90, None),
        ("deposit", "$90", None),
        ("minute", 15, None),
        ("version", 4.7, None),
        ("opened", "2021-03-04", None),
        ("contact", "Ana Mül", None),
        ("contact", "Bo Berg", None),
        ("dogs", "allowed", None),
        ("office", "https://example.com/offices", None),
        ("currency", "EUR", None),
        ("showers", False, None),
        ("parking", True, None),
        ("parking", None, None),
    ],
)
def test_a_value_is_supported_only_if_the_page_states_it(model, ask, name, value, words):
    model.says({name: value})
    found = ask(shape(**{name: {}}))
    evidence = found.evidence[f"/{name}"]
    assert found.data == {name: value} and evidence.supported == bool(words)
    if words:
        assert words in evidence.text and evidence.url.startswith(URL) and not found.warnings
    else:
        assert codes(found) == ["VALUE_UNSUPPORTED"] and f"/{name}" in found.warnings[0]


def test_numbers_are_found_however_their_country_writes_them(model, ask):
    chance = random.Random(1)
    for lang, group, mark in [
        ("en", ",", "."),
        ("de", ".", ","),
        ("fr", "\u202f", ","),
        ("de-CH", "'", "."),
    ]:
        numbers = [
            Decimal(chance.randrange(10**3, 10**9)) / 10 ** chance.choice([0, 2]) for _ in range(20)
        ]
        written = [f"{n:,}".translate({44: group, 46: mark}) for n in numbers]
        html = f"<html lang={lang}>" + "".join(f"<p>{PROSE} It is {w} in all." for w in written)
        model.says({"true": [float(n) for n in numbers], "false": [float(n + 1) for n in numbers]})
        found = ask(shape(true="array", false="array"), html, model_context=10**5)
        assert {at[:5] for at, e in found.evidence.items() if e.supported} == {"/true"}
        assert all(found.evidence[f"/true/{n}"].supported for n in range(20))


class Fee(BaseModel):
    amount: Decimal
    note: str = "none"


class Harbour(BaseModel):
    name: str = Field(json_schema_extra={"x-css": "h1"})
    opened: date | None
    fees: list[Fee]


def test_a_pydantic_model_gives_an_instance(model, ask):
    model.says({"opened": None, "fees": [{"amount": 1250.5, "note": None}]})
    found = ask(Harbour)
    assert found.data == Harbour(name="Harbour fees", opened=None, fees=[Fee(amount="1250.5")])
    assert found.evidence["/fees/0/amount"].supported and "$ref" not in str(model.requests)
    assert json.loads(json.dumps(found.to_dict()))["data"]["name"] == "Harbour fees"
    model.says({"opened": None, "fees": [{"amount": None}]})
    assert "does not state /fees/0/amount" in refusal(ask, Harbour).message


@pytest.mark.parametrize("wrong", ["I cannot.", '{"fee": NaN}', "null", {"fee": "many"}, {}, [1]])
def test_a_reply_that_does_not_fit_is_asked_for_once_more_and_then_refused(model, ask, wrong):
    schema = shape(fee="number") | {"required": ["fee"]}
    model.says(wrong, '<think>Hm.</think>\n```json\n{"fee": 25}\n```')
    assert ask(schema).data == {"fee": 25}
    model.says(wrong)
    assert refusal(ask, schema).code == "MODEL_ERROR" and len(model.requests) == 4


@pytest.mark.parametrize(
    "answer", [(401, {"error": "Bad key sk-1"}), (500, {}), (200, {"a": 1}), (302, {})]
)
def test_an_endpoint_that_fails_is_not_blamed_on_the_page(model, ask, answer):
    model.answer = lambda text: answer
    error = refusal(ask, shape(fee="number"))
    assert error.code == "SERVICE_UNAVAILABLE" and "sk-1" not in str(error)


def test_a_slow_model_runs_out_of_time(origin):
    origin.handle("/v1/chat/completions", lambda handler: origin.closing.wait())
    settings = plainpage.Settings(model_url=f"{origin.url}/v1", model="m", model_timeout=0.05)
    error = refusal(plainpage.extract, plainpage.convert(FEES), shape(fee="number"), settings)
    assert "PLAINPAGE_MODEL_TIMEOUT" in error.hint


def boats(count):
    return article(body="".join(f"<h2>Boat{n}</h2><p>{PROSE}</p>" for n in range(count)))


def names_in(text):
    return {"boats": [word for word in text.split() if word.startswith("Boat")]}


@pytest.mark.parametrize(
    ("context", "overflow"),
    [
        (4096, None),
        (50_000, (400, {"error": {"type": "exceed_context_size_error"}})),
        (50_000, completion({"boats": []}, prompt_tokens=2048)),
        (50_000, completion('{"boats": ["Bo', "length")),
    ],
)
def test_a_list_is_whole_however_the_page_overflows_the_context(model, ask, context, overflow):
    model.answer = lambda text: overflow if len(text) > 10_000 else completion(names_in(text))
    found = ask(shape(boats="array"), boats(150), model_context=context)
    assert found.data == {"boats": [f"Boat{n}" for n in range(150)]}
    assert codes(found) == ["READ_IN_PARTS"]


def test_a_page_too_long_for_all_requests_says_how_much_was_read(model, ask):
    model.answer = lambda text: completion(names_in(text))
    found = ask(shape(boats="array"), boats(400), model_context=1024)
    assert len(model.requests) == 16 and "only 16 of its" in found.warnings[0]


def test_one_value_in_a_long_page_takes_one_request(model, ask):
    html = boats(300).replace("<h2>Boat250<", "<p>The crane costs 77 euros.</p><h2>Boat250<")
    model.answer = lambda text: completion({"crane_cost": 77 if "77 euros" in text else None})
    found = ask(shape(crane_cost="number"), html)
    assert found.data == {"crane_cost": 77} and len(model.requests) == 1
    assert codes(found) == ["READ_IN_PART"]


def nested(depth):
    return shape(a=nested(depth - 1)) if depth else {"type": "string"}


DOUBLING = {f"d{n}": shape(**{k: {"$ref": f"#/$defs/d{n + 1}"} for k in "abcd"}) for n in range(8)}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        (nested(12), "10 deep"),
        ({"$defs": DOUBLING | {"d8": {}}, "$ref": "#/$defs/d0"}, "500 parts"),
        (shape(a={"description": "x" * 60_000}), "50,000"),
        (shape(a={"$ref": "#"}), "back to itself"),
        (shape(a={"$ref": "http://127.0.0.1:1/a.json"}), "none is fetched"),
        (shape(a={"$ref": "#/$defs/gone"}), "not there"),
        (shape(a={"pattern": "(?=a)a"}), "RE2"),
        (shape(a={"patternProperties": {}}), "patternProperties"),
        (shape(a="text"), "/properties/a/type"),
        (shape(a=css("p >")), "x-css at /a"),
        (shape(a={"type": "array", "items": shape(b=css("b"))}), "to pick each item"),
        (shape(a=css("p", "array", items=shape(b=css("b"), c="string"))), "every property"),
        ({"fee": "number"}, "must have a type"),
        ("{", "must be a JSON Schema"),
        (int, "must be a JSON Schema"),
    ],
)
def test_a_schema_past_the_limits_is_refused_with_its_cause(ask, schema, cause):
    error = refusal(ask, schema)
    assert error.code == "INVALID_PARAM" and cause in error.message


def test_a_pattern_cannot_take_for_ever(model, ask):
    model.says({"a": "a" * 100 + "!"})
    assert refusal(ask, shape(a={"type": "string", "pattern": "^(a+)+$"})).code == "MODEL_ERROR"


def test_selectors_need_html():
    page = plainpage.convert("a,b\n1,2", name="a.csv")
    assert refusal(plainpage.extract, page, shape(a=css("h1"))).code == "CONTENT_TYPE_NOT_ALLOWED"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_command_reads_a_schema_as_windows_saves_it(origin, tmp_path, encoding):
    (tmp_path / "schema.json").write_text(json.dumps(shape(title=css("h1"))), encoding)
    command = [
        "extract",
        origin.add("/", FEES),
        "--schema",
        "schema.json",
        "--allow",
        origin.authority,
    ]
    printed = subprocess.check_output([sys.executable, "-m", "plainpage", *command], cwd=tmp_path)
    assert json.loads(printed)["data"] == {"title": "Harbour fees"}


def picked(html, kind, lang="en", **more):
    page = plainpage.convert(f"<html lang={lang}><h1>USB 3.0</h1><p>{html}</p>")
    return plainpage.extract(page, shape(value=css("p", kind, **more))).data["value"]


@pytest.mark.parametrize(
    ("lang", "words", "number"),
    [
        ("de", "1.299 Watt", 1299),
        ("en", "1.299", 1.299),
        ("en", "1.299,– €", 1299),
        ("en", "Rp 150.000", 150_000),
        ("en", "$12.990", None),
        ("fr", "29€90", 29.9),
        ("ja", "1万2800円", 12_800),
        ("ar", "١٢٥٫٥٠", 125.5),
        ("en", "–12 °C", -12),
        ("en", "-$5", -5),
        ("en", "1.5k", 1500),
        ("en", "$2M", 2_000_000),
        ("de", "3,5 Mio.", 3_500_000),
        ("en", "14K", None),
        ("en", "3000K", 3000),
        ("en", "5 m", 5),
        ("en", "5%", 5),
        ("en", "1½", 1.5),
        ("en", "-1 1/2", -1.5),
        ("en", "2.5e3", 2500),
        ("en", "1.5×10<sup>-3</sup>", 0.0015),
        ("en", "$1.2T", 1.2e12),
        ("en", "$2-million", 2e6),
        ("en", "1.2 lakh", 120_000),
        ("en", "2 lakh crore", 2e12),
        ("en", "₹1.2 Cr", 12e6),
        ("en", "5bn", 5e9),
        ("fr", "1,2 M€", 1_200_000),
        ("fr", "30 mn", 30),
        ("fr", "1 299,00 €", 1299),
        ("pl", "12 tys. zł", 12_000),
        ("en", "4.5 out of 5 stars", 4.5),
        ("de", "4,5 von 5", 4.5),
        ("fr", "5 sur 5", 5),
        ("en", "(12)", 12),
        ("en", "(1,234)", 1234),
        ("en", "In stock (22 available)", 22),
        ("en", "85 m²", 85),
        ("en", "85 m<sup>2</sup>", 85),
        ("en", "1.8m", 1.8),
        ("en", "5-star", 5),
        ("en", "Price - $5 - in stock", 5),
        ("en", "$5 $5.00", 5),
        ("en", "Rs. 500/-", 500),
        ("sv", "199:-", 199),
        ("en", "Reviews (12) &gt;", 12),
        ("zh", "5千克", 5),
        ("ko", "12 조회", 12),
        ("de", "rund 1 Billion", None),
    ],
)
def test_a_selector_s_number_is_what_a_reader_would_take_it_for(lang, words, number):
    assert picked(words, "number", lang) == number


@pytest.mark.parametrize(
    "words",
    [
        *("(1,200.50)", "$(12)", "(5%)", "5-", "-US$5", "▼ 2.5%", "minus 5", "&lt;5", "3 k", "5M"),
        *(
            "1.2T",
            "1.2m views",
            "$20 L",
            "5 mil",
            "3千円",
            "2 dozen",
            "10³",
            "10^3",
            "1/2",
            "10-20",
        ),
        *("1 hr 1 min", "2 and a half", "$5 1/2 off", "½ cup or 120 ml", "2.5/5 mg"),
    ],
)
def test_a_number_that_leaves_something_unread_is_none(words):
    assert picked(words, "number") is None


def test_brackets_in_a_table_may_be_a_loss():
    found = plainpage.extract(
        plainpage.convert("<table><tr><td>Profit<td><b>(12)</b>"), shape(a=css("b", "number"))
    )
    assert found.data == {"a": None} and "VALUE_UNSUPPORTED" in codes(found)


@pytest.mark.parametrize(
    ("words", "clock"),
    [
        ("May 3, 2024 10:00 GMT+2", "T10:00:00+02:00"),
        ("May 3, 2024 10:00 CEST", "T10:00:00+02:00"),
        ("3 May 2024 5pm EST", "T17:00:00-05:00"),
        ("Updated 12:05 AM EDT, Fri May 3, 2024", "T00:05:00-04:00"),
        ("Fri May 03 2024 10:00:00 GMT+0530 (India Standard Time)", "T10:00:00+05:30"),
        ("2024-05-03 10:00:00-04:00", "T10:00:00-04:00"),
        ("2024-05-03T10:00:00.123Z", "T10:00:00+00:00"),
        ("3. Mai 2024, 10.30 Uhr", "T10:30:00"),
        ("2024年5月3日 午後3時30分", "T15:30:00"),
        ("发布时间：2024-05-03 10:00", "T10:00:00"),
        ("更新時間 2024/05/03 10:00", "T10:00:00"),
        ("LAST UPDATED 3 May 2024 10:00", "T10:00:00"),
        ("3 May 2024 10:00 last edited", "T10:00:00"),
        ("May 3, 2024 10:00 · Reading time 5 min", "T10:00:00"),
        ("北京时间 2024-05-03 10:00", None),
        ("20240503T100000Z", None),
        ("May 3, 2024 · 5 min read", ""),
        ("v2.1.0 (May 3, 2024)", ""),
        ("<del>1 May 2024</del> 3 May 2024", ""),
        ("May 3, 2024 at 5:30 p.m. ET", None),
        ("May 3, 2024 10:00 Pacific Time", None),
        ("May 3, 2024, 5-7pm", None),
        ("2024-05-03 10:00-12:00", None),
        ("3 May 2024 10.30 BST", None),
        ("May 3, 2024 at noon", None),
    ],
)
def test_a_time_is_whole_with_its_zone_or_none(words, clock):
    assert picked(words, "string", format="date") == "2024-05-03"
    moment = None if clock is None else f"2024-05-03{clock}"
    assert picked(words, "string", format="date-time") == moment


@pytest.mark.parametrize(
    "words",
    ["3–5 May 2024", "30 April – 5 May 2024", "3. bis 5. Mai 2024", "2024-05-03/2024-05-05"],
)
def test_several_days_are_no_date(words):
    assert picked(words, "string", format="date") is None


@pytest.mark.parametrize(
    ("words", "right", "wrong"),
    [
        ("1½ cups", 1.5, 1),
        ("1 1/2 cups", 1.5, 2),
        ("1/2 cup", 0.5, 1),
        ("$1.2T", 1.2e12, 1.2),
        ("1.2 million", 1.2e6, 1.2),
        ("1.2m", 1.2e6, 12),
        ("two million", 2e6, 2),
        ("2.5e3", 2500, 2.5),
        ("29€90,", 29.9, 90),
        ("(1,200.50)", -1200.5, 1200),
        ("4.5 out of 5", 5, 4),
        ("3 May 2024 5pm", "2024-05-03T17:00:00", "2024-05-03T05:00:00"),
        ("3 May 2024 10:00 CEST", "2024-05-03T08:00:00Z", "2024-05-03T10:00:00Z"),
        ("3 May 2024 10:00 CEST", "2024-05-03T10:00:00+02:00", "2024-05-03T10:00:00"),
    ],
)
def test_a_part_of_a_number_or_a_time_is_no_evidence(model, ask, words, right, wrong):
    model.says({"right": right, "wrong": wrong})
    found = ask(shape(right={}, wrong={}), article(body=f"<p>{PROSE}</p><p>It is {words} now.</p>"))
    assert found.evidence["/right"].supported and not found.evidence["/wrong"].supported


def test_a_schema_may_be_text_and_one_that_needs_a_model_is_told_why():
    page = plainpage.convert(FEES)
    assert plainpage.extract(page, json.dumps(shape(a=css("h1")))).data == {"a": "Harbour fees"}
    assert "no properties" in refusal(plainpage.extract, page, '{"type":"object"}').message
    mixed = shape(a=css("h1"), fee="number")
    assert "no x-css selector for fee," in refusal(plainpage.extract, page, mixed).message


def test_a_selector_s_times_and_truths():
    assert picked("3 March 2021, 4:05 pm", "string", format="date-time") == "2021-03-03T16:05:00"
    assert picked("<time datetime=2021-03-04>Today</time>", "string", format="date") == "2021-03-04"
    assert picked("3 июн 2021", "string", "ru", format="date") == "2021-06-03"
    assert picked("Nein", "boolean", "de") is False


def test_selectors_pass_over_a_header_row_and_what_is_excluded():
    html = "<table><tr><th>Port<tr><td>Dover <i>new</i><tr class=ad><td>Buy<tr><td>Brest</table>"
    schema = css("tr", "array", items=shape(port=css("td")))
    found = plainpage.extract(plainpage.convert(html, exclude=".ad, i"), schema)
    assert found.data == [{"port": "Dover"}, {"port": "Brest"}]


def test_a_reply_is_held_to_its_length_its_properties_and_whole_characters(model, ask):
    model.says({"name": "Ana " * 200_000})
    assert "longer reply" in refusal(ask, shape(name="string")).message
    model.says({"name": "\ud800"}, {"name": "Ana Müller", "unasked": 4})
    assert ask(shape(name="string")).data == {"name": "Ana Müller"}
