"""Why words that do stand on the page may still not say what the page says.

Each check takes offsets in the respelt text, and returns its objection or None.
"""

import re
from collections.abc import Iterable
from itertools import chain, product

from plainpage.model.errors import Notice
from plainpage.reading.quotes import tokens
from plainpage.reading.quotes.tokens import CURRENCY, LETTER, MARK, NOTE, RAISED, SECTION

CUT = Notice("QUOTE_CUTS_WORD", "The quote starts or ends inside a word or number.")
NEGATED = Notice("QUOTE_DROPS_NEGATION", "The quote leaves out a negation.")
UNATTRIBUTED = Notice(
    "QUOTE_DROPS_ATTRIBUTION", "The quote leaves out that someone only says or believes this."
)
UNCONDITIONAL = Notice("QUOTE_DROPS_CONDITION", "The quote leaves out a condition.")
SPLICED = Notice("QUOTE_SPLICED", "An ellipsis joins passages that do not belong together.")
OTHER_NUMBER = Notice("QUOTE_SWAPS_NUMBER", "An ellipsis puts one number in the place of another.")
STRUCK_OUT = Notice("QUOTE_STRUCK_OUT", "The page has struck out words of this passage.")
OTHER_UNIT = Notice("QUOTE_OTHER_UNIT", "The page has another unit.")
QUESTION = Notice("QUOTE_IS_QUESTION", "The page asks this as a question.")
REPEATED = Notice(
    "QUOTE_REPEATED", "The quote stands in several places on the page. This is the first that fits."
)

_REACH = 48
_SENTENCE_REACH = 400


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(tokens.respell(words).split())})"


_WORD_CHAR = rf"(?:{LETTER}|[\d{MARK}])"
# These follow what they deny, and so can be cut off at a quote's end.
_LATE_WORDS = """
    not never nowhere nicht nie niemals nirgends pas jamais niet nooit inte ikke ekki aldrig aldri değil नहीं
"""
_EARLY_WORDS = """
    no none nor neither nobody nothing cannot without hardly scarcely unless
    kein keine keinen keinem keiner keines nichts niemand ohne weder geen niets zonder
    ne non aucun aucune rien sans ni nunca jamás nadie nada ningún ninguna ninguno sin tampoco
    não nem nenhum nenhuma ninguém sem nessun nessuno nessuna niente senza ingen inget inga ej
    utan uten uden ei eivät ilman nigdy bez není nikdy nu fără nincs soha yok hiç asla tidak bukan
    không chưa не нет ни никогда без нельзя ні немає ніколи δεν μην όχι χωρίς לא אין אינו ללא
    لا لم لن ليس ليست ولا ولم بدون غير نه نیست न मत बिना 안 못
"""
_ENDINGS = _any_of("ない なかっ なく ません ず 않 없 아니 못하 못했")
_PREFIXES = _any_of(
    "不(?![仅僅但断斷过過同少久]) [没沒勿] [无無](?![论論线線]) 未(?![来來]) 非(?![常洲]) ไม่"
)


def _whole(words: str) -> str:
    return f"(?<!{_WORD_CHAR}){_any_of(words)}(?!{_WORD_CHAR})"


# These deny only what they introduce. A call that "fails" or returns "false" denies nothing.
_DENIALS = (
    r"\b(?:(?:is|was|a|'s) (?:false|untrue|unlikely|myth|lie|misconception)(?= that\b)"
    r"|(?:fail(?:s|ed)?|refus(?:es?|ed)|declined|unable|unlikely|impossible|forbidden)(?= to\b))"
)
_NOT = rf"{_whole(_LATE_WORDS + _EARLY_WORDS)}|n't\b|\bn'(?=\w)|{_PREFIXES}|{_DENIALS}"
_NEGATION = re.compile(f"{_NOT}|{_ENDINGS}", re.I)
_ONLY_SPACE = r"""[ \n"']*+"""
_NEGATION_BEFORE = re.compile(rf"(?:{_NOT})(?: longer)?{_ONLY_SPACE}\Z", re.I)
_NEGATION_AFTER = re.compile(
    rf"{_ONLY_SPACE}{_whole(_LATE_WORDS)}|[ぁ-ん\u3099]{{0,4}}? ?{_ENDINGS}", re.I
)
_THAT = _whole("that dass daß que qu che dat att że že ότι что що")
_AND = _whole("""
    and but because so while although though und aber sondern weil et mais car y pero porque e ma
    mas maar och og men ale и но а але і
""")
# A negation reaches to the end of its clause, and through all of a clause that opens with "that".
_IN_CLAUSE = r"(?:[^,;:–\t\n()]|\n(?-i:(?=[a-z])))"
# Some also reach past an aside, as in "Never, ever, do this". The others may end their clause.
_ASIDE = rf"(?:(?<=not|n't|ver)(?<!\b(?:or|if) not),{_IN_CLAUSE}{{1,60}},)?"
_NEGATION_IN_CLAUSE = re.compile(
    rf"(?:{_NOT})(?![-.]| only)(?={_ASIDE}(?:(?!{_AND}){_IN_CLAUSE}){{0,150}}?(?:,? {_THAT}{_IN_CLAUSE}*)?\Z)",
    re.I,
)
_REPORTS = (
    _whole(r"""
    said says? told claim(?:s|ed) alleg\w+ accus\w+ according reportedly supposedly rumou?red
    believe[sd]?(?!\sin\b) thinks? thought suspect(?:s|ed) den(?:y|ies|ied) doubt(?:s|ed)? argue[sd]
    insist(?:s|ed) sagte?n? behaupte\w+ glaubt angeblich mutmaßlich\w* zufolge dit affirm\w+ selon
    prétend\w* dijo dice según afirm\w+ presunt\w+ supuestamente disse diz detto zei zegt volgens
    enligt ifølge powiedział\w* według сказал\w* заяви\w+ утвержда\w+ якобы
""")
    + "|[说說称稱]|表示|认为|認為|涉嫌|によると|따르면"
)
_ATTRIBUTION = re.compile(_REPORTS, re.I)
# Reported speech only. Quotation marks, which end these patterns, show a speaker's own words.
_ATTRIBUTION_BEFORE = re.compile(rf"(?:{_REPORTS})(?:(?: \w+){{0,3}},? {_THAT})? ?\Z", re.I)
_ATTRIBUTION_AFTER = re.compile(rf", (?:\w+ ){{0,3}}(?:{_REPORTS})", re.I)

# In the middle of a sentence, "if" may mean "whether", and "se" is a pronoun.
_IF = _whole(r"""
    if unless only\sif provided\sthat as\slong\sas wenn falls sofern si indien jeśli jeżeli pokud
    hvis если якщо eğer jika nếu
""")
# In lower case, it opens a statement of code.
_CONDITION_BEFORE = re.compile(rf"""[\s"'(]*+(?-i:(?![a-z]))({_IF}|如果|もし|만약)""", re.I)
_CONDITION_AFTER = re.compile(rf"(?<![?;]),? (?:but )?({_IF})", re.I)
# In other languages these are common words of another meaning.
_IF_ONLY_IN = {"falls": ("de",), "si": ("fr", "es"), "indien": ("nl",)}
_SCALE = _any_of("""
    hundred thousand million\\w* billion\\w* trillion\\w* milliard\\w* millón\\w* milh\\w+ milion\\w*
    mil mio mrd bn lakh crore percent per\\scent prozent тыс\\w* млн млрд миллион\\w* миллиард\\w*
""")
_NUMERAL = "[〇零一二两三四五六七八九十百千万萬亿億兆]"
# What a quote must take whole or not at all.
_WHOLES = [
    re.compile(pattern, re.I | re.X)
    for pattern in (
        rf"""(?:[<>≤≥±~≈]=?\ ?)? (?:(?<![\w%])[-–+])? (?:{CURRENCY}\ ?-?)? \.?
        (?:\d{{1,3}}(?:[\ ']\d{{3}})++(?!\d) | \d++) (?:(?:[.,:/–-]|\^-?|e[-+]|\ (?=\d/\d))\d++)*+
        (?:[⁻{RAISED}+]++ | \ ?(?:[%‰]|°[CF]?|{CURRENCY}(?!\ ?\d)|{_SCALE}\b|{_NUMERAL}|만|억))*+""",
        rf"""(?<!{_WORD_CHAR}) (?:[cdjlmnst]'|qu')?+ {_WORD_CHAR}++
        (?:(?:[-_]++|[./](?=(?-i:[a-z]))|'(?!s\b))  {_WORD_CHAR}++)*+ (?:\++|\#)?""",
        rf"\b{LETTER}{{1,2}}(?:\^-?\d|[⁻{RAISED}])++",
        rf"{_NUMERAL}++|[ァ-ヺー\u3099\u309a]++|[<>=!]=++|&&|\|\|",
    )
]
_SENTENCE_END = re.compile(
    rf"""[{tokens.BLOCK}{SECTION}]|\n[\ \t]*+\n
    | (?<!(?<!\w')\b[A-Za-z]) (?<!\b[A-Z][a-z]) (?<!Mrs) (?<!\.) (?!(?<=\b[A-Z][a-z]{{2}})\.\ \d)
      [.!?।؟] ["')\]]{{0,3}}
      (?:{NOTE}[^{NOTE}]{{0,20}}{NOTE}){{0,5}} (?=\s{{1,4}}+(?![a-z]))""",
    re.X,
)
_HAS_WORDS = re.compile(r"\w").search
# Case tells milli from mega and bits from bytes, and the kind of mark tells feet from inches.
_CASED_UNIT = re.compile(r"\d ?(?:(m)(?:Wh?|V|Hz|Pa|J|Ω)|[kmgt]i?(b)(?:ps)?)(?![a-z])", re.I)
_AMOUNT = re.compile(rf"[-+]?{CURRENCY}? ?\d")
_PRIME = re.compile(r"""(\d++)(["'])(?!s)""")
_OPENING_MARK = re.compile(r"""(?<!\w)["']\S""")


def sentence_around(plain: str, start: int, end: int) -> tuple[int, int]:
    """A sentence that is very long is cut at a space."""
    least, most = max(0, start - _SENTENCE_REACH), min(len(plain), end + _SENTENCE_REACH)
    before = [stop.end() for stop in _SENTENCE_END.finditer(plain, least, start + 1)]
    before = [at for at in before if at <= start]
    after = _SENTENCE_END.search(plain, end, most)
    if least and not before:
        least = plain.find(" ", least, start) + 1 or least
    if most < len(plain) and not after:
        most = max(plain.rfind(" ", end, most), end)
    return before[-1] if before else least, after.end() if after else most


def at_cuts(plain: str, *cuts: int) -> Notice | None:
    for at, whole in product(cuts, _WHOLES):
        near = whole.finditer(plain, max(0, at - _REACH), at + _REACH)
        if any(found.start() < at < found.end() for found in near):
            return CUT
    return None


def at_edges(plain: str, start: int, end: int, lang: str) -> Notice | None:
    opening = sentence_around(plain, start, start)[0]
    before = _NEGATION_BEFORE.finditer(plain, max(0, start - _REACH), start)
    in_clause = _NEGATION_IN_CLAUSE.finditer(plain, opening, start)
    if _denies(chain(before, in_clause), lang) or _NEGATION_AFTER.match(plain, end):
        return NEGATED
    if _ATTRIBUTION_BEFORE.search(plain, opening, start) or _ATTRIBUTION_AFTER.match(plain, end):
        return UNATTRIBUTED
    for found in _CONDITION_BEFORE.match(plain, opening, start), _CONDITION_AFTER.match(plain, end):
        if found and lang.startswith(_IF_ONLY_IN.get(found[1].lower(), "")):
            return UNCONDITIONAL
    return None


def in_gap(plain: str, start: int, end: int, lang: str) -> Notice | None:
    """An ellipsis may skip whole sentences, whatever they say, or a part of one."""
    stops = [stop for stop in _SENTENCE_END.finditer(plain, start, end + 1) if stop.end() <= end]
    parts = [(start, stops[0].start()), (stops[-1].end(), end)] if stops else [(start, end)]
    if SECTION in plain[start:end] or (stops and all(_HAS_WORDS(plain, *part) for part in parts)):
        return SPLICED
    # "From 5 to 9" must not become "from ... 9", nor "5 km or 3 miles" "5 ... miles".
    is_at_number = plain[start - 1].isdigit() or _AMOUNT.match(plain, end)
    if is_at_number and any(_AMOUNT.search(plain, *part) for part in parts):
        return OTHER_NUMBER
    if any(_denies(_NEGATION.finditer(plain, *part), lang) for part in parts):
        return NEGATED
    return UNATTRIBUTED if any(_ATTRIBUTION.search(plain, *part) for part in parts) else None


def _denies(negations: Iterable[re.Match[str]], lang: str) -> bool:
    # In Portuguese "no" means "in the".
    return any(found[0].strip().lower() != "no" or lang[:2] != "pt" for found in negations)


def in_wording(plain: str, start: int, end: int, quote: str) -> Notice | None:
    """The few places where case, a quotation mark or the last stop does change the meaning."""
    passage = plain[start : end + 1]
    if passage.endswith("?") and plain[end - 1] != "?" and re.search(r"""\w[.!]["'\s]*$""", quote):
        return QUESTION
    others = _CASED_UNIT.sub("", quote)
    is_recased = (others.islower() or others.isupper()) and (quote.islower() or quote.isupper())
    if not is_recased and set(_CASED_UNIT.findall(quote)) - set(_CASED_UNIT.findall(passage)):
        return OTHER_UNIT
    ours, theirs = set(_PRIME.findall(quote)), set(_PRIME.findall(passage))
    if {number for number, _ in ours - theirs} & {number for number, _ in theirs - ours}:
        is_speech = _OPENING_MARK.search(plain, max(0, start - _SENTENCE_REACH), end)
        return None if is_speech else OTHER_UNIT
    return None
