"""The language of a code block, from wherever its highlighter wrote it."""

from turbohtml import Element

from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import ancestors

_ATTRIBUTE = pattern(r"data-(?:code-|enlighter-|tagsearch-)?lang(?:uage)?")
_PREFIXED = pattern(
    r"(?:^|\s)(?:language-|lang-|lang:|brush:\s*|sourcecode\s+|src-|syntax-"
    r"|(?:mw-)?highlight-(?:source-|text-|lang-)?)([\w+#.-]+)"
)
_NAME = pattern(r"[^\W\d_][\w+#.-]{0,29}")
_NO_LANGUAGE = ("none", "text", "plain", "plaintext", "txt", "undefined", "null", "auto", "generic")
# Names that mean a language even as a bare class, as in <code class="hljs python">.
# fmt: off
KNOWN = frozenset((
    "bash", "c", "clojure", "console", "cpp", "csharp", "css", "dart", "diff", "dockerfile",
    "elixir", "erlang", "go", "graphql", "groovy", "haskell", "html", "ini", "java", "javascript",
    "js", "json", "jsx", "julia", "kotlin", "latex", "lua", "makefile", "markdown", "matlab",
    "mermaid", "nginx", "ocaml", "perl", "php", "powershell", "py", "python", "r", "ruby", "rust",
    "scala", "scss", "sh", "shell", "sql", "swift", "toml", "ts", "tsx", "typescript", "xml",
    "yaml", "yml", "zsh", "md", "rb", "rs", "kt", "vue",
))
# fmt: on
_WRAPPER_NOISE = pattern(r"default|wrap|container|block|box|line|code|ltr|rtl|highlight|\w\w$")
_SPELLINGS = {"python3": "python", "ipython3": "python", "html-basic": "html"}


def language_of(block: Element) -> str:
    """A name that is safe after a fence, or "" if the page gives none."""
    own = [element for element in (block.select_one("code"), block) if element]
    wrappers = [parent for parent in ancestors(block, 4) if parent.tag in ("div", "figure")]
    for element in own + wrappers:
        name = _stated(element, is_wrapper=element not in own)
        if name:
            return "" if name in _NO_LANGUAGE else _SPELLINGS.get(name, name)
    return ""


def _stated(element: Element, *, is_wrapper: bool) -> str | None:
    classes = (element.attr("class") or "").lower()
    stated = [element.attr(name) or "" for name in element.attrs if _ATTRIBUTE.fullmatch(name)]
    stated += _PREFIXED.findall(classes)
    if not is_wrapper or "highlight" in classes or "code" in classes:
        bare = (*classes.split(), element.attr("lang") or "", element.attr("language") or "")
        stated += [name for name in bare if name in KNOWN]
    for name in map(str.lower, stated):
        # On a wrapper, "lang-en" and "highlight-box" are likelier than a rare language.
        doubtful = is_wrapper and name not in KNOWN and _WRAPPER_NOISE.match(name)
        if _NAME.fullmatch(name) and not doubtful:
            return name
    return None
