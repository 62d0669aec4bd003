"""Sites of seeded prose in several languages, and what may happen to them. All is model-written."""

import random
from html import escape

LANGUAGES = {
    "en": (
        "harbour tide boat rope anchor wind chart pilot cargo lamp storm quay sail mast crew net "
        "ferry dock buoy channel keeps brings checks marks leaves every the a at near before after",
        "Sorry, we cannot show this now. Please sign in or try again later.",
    ),
    "de": (
        "Hafen Flut Boot Seil Anker Wind Karte Lotse Ladung Lampe Sturm Kai Segel Mast Netz Fähre "
        "hält bringt prüft zeigt lässt jeder der die das ein bei nahe vor nach über unter mit",
        "Diese Seite ist zurzeit nicht verfügbar. Bitte melden Sie sich an.",
    ),
    "ru": (
        "гавань прилив лодка канат якорь ветер карта лоцман груз фонарь шторм причал парус мачта "
        "сеть паром держит несёт проверяет отмечает каждый у возле перед после над под с для",
        "Сайт временно недоступен. Войдите или повторите попытку позже.",
    ),
    "ar": (
        "الميناء المد القارب الحبل المرساة الريح الخريطة الربان الحمولة المصباح العاصفة الرصيف "
        "الشراع الطاقم الشبكة يحفظ يجلب يفحص يترك كل عند قرب قبل بعد فوق تحت مع",
        "عذرا، الموقع غير متاح حاليا. يرجى تسجيل الدخول أو المحاولة لاحقا.",
    ),
    "zh": (
        "港口 潮水 小船 绳索 船锚 海风 海图 领航 货物 灯塔 风暴 码头 船帆 桅杆 船员 渔网 渡轮 "
        "保持 带来 检查 标记 离开 每个 附近 之前 之后 上面 下面",
        "抱歉，系统正在维护，请登录或稍后再试。",
    ),
}


def html(title, paragraphs, links=(), lang="en"):
    menu = "".join(f'<li><a href="{link}">{link}</a>' for link in links)
    body = "".join(f"<p>{escape(text)}</p>" for text in paragraphs)
    return (
        f"<!doctype html><html lang={lang}><meta charset=utf-8><title>{escape(title)}</title>"
        f"<nav><ul>{menu}</ul></nav><main><article><h1>{escape(title)}</h1>{body}</article></main>"
    )


class Prose:
    """A site of a start page and ten others. `texts` has the title and the paragraphs of each."""

    def __init__(self, origin, lang, seed=0, texts=None):
        self.origin, self.lang, self.rng = origin, lang, random.Random(f"{lang} {seed}")
        self.words, self.apology = LANGUAGES[lang][0].split(), LANGUAGES[lang][1]
        self.paths = ["/", *(f"/docs/{letter * 3}" for letter in "abcdefghij")]
        texts = texts or [(self.sentence(3), self.paragraphs()) for _ in self.paths]
        self.texts = dict(zip(self.paths, texts, strict=True))
        self.restore()

    def sentence(self, words=14):
        return ("" if self.lang == "zh" else " ").join(self.rng.choices(self.words, k=words))

    def paragraphs(self, count=None):
        sentences = (". ".join(self.sentence() for _ in range(3)) + "." for _ in range(99))
        return [next(sentences) for _ in range(count or self.rng.randint(3, 9))]

    def serve(self, path, title, paragraphs, **headers):
        body = html(title, paragraphs, self.paths, self.lang)
        self.origin.add(path, body, content_type="text/html; charset=utf-8", **headers)

    def restore(self):
        self.origin.replies.clear()
        self.origin.add("/robots.txt", "")
        for path, (title, paragraphs) in self.texts.items():
            self.serve(path, title, paragraphs)


def _redirects(status):
    def outage(site, path):
        site.serve("/login", site.sentence(2), [site.apology, *site.paragraphs(1)])
        site.origin.redirect(path, f"/login?next={path}", status)

    return outage


def _meta_refresh(site, path):
    site.serve("/login", "?", [site.apology])
    site.origin.add(path, f'<meta http-equiv=refresh content="0; url=/login?next={path}">')


# Each takes a site and the path of a page.
OUTAGES = {
    "a wall under the page's title": lambda s, p: s.serve(p, s.texts[p][0], [s.apology]),
    "an error that names the path": lambda s, p: s.serve(p, f"404: {p}", [s.apology, p]),
    "an error with a time and a number": lambda s, p: s.serve(
        p, s.sentence(2), [s.apology, f"{s.rng.randrange(24)}:17:03 {s.rng.getrandbits(99):x}"]
    ),
    "a different error on each page": lambda s, p: s.serve(p, s.sentence(2), [s.sentence(20)]),
    "a teaser": lambda s, p: s.serve(p, s.texts[p][0], [s.texts[p][1][0][:60], s.apology]),
    "a shell": lambda s, p: s.origin.add(
        p, f"<title>{s.texts[p][0]}</title><div id=app></div><script src=/app.js></script>"
    ),
    "the start page everywhere": lambda s, p: s.serve(p, *s.texts["/"]),
    "301 to a sign-in": _redirects(301),
    "302 to a sign-in": _redirects(302),
    "308 to a sign-in": _redirects(308),
    "a meta refresh to a sign-in": _meta_refresh,
    "500": lambda s, p: s.origin.add(p, s.apology, 500),
}


def _edit(change):
    def edit(site, path):
        title, paragraphs = site.texts[path]
        site.serve(path, title, change(site, paragraphs))

    return edit


EDITS = {
    "a new paragraph": _edit(lambda s, old: [*old, *s.paragraphs(1)]),
    "the same new line": _edit(lambda s, old: [*old, s.apology]),
    "a paragraph replaced": _edit(lambda s, old: [*s.paragraphs(1), *old[1:]]),
    "a third cut": _edit(lambda s, old: old[len(old) // 3 :]),
    "rewritten": _edit(lambda s, old: s.paragraphs(len(old))),
    "rewritten, and shorter": _edit(lambda s, old: s.paragraphs(len(old) - len(old) // 4)),
    "a new title": lambda s, p: s.serve(p, "2027", s.texts[p][1]),
}
