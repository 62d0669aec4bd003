"""A page with parts that any chooser leaves out."""

from tests.origin import long_article

REMARK = "I grew up beside this harbour and I do not remember the water ever coming so high as that"


def links(name, count):
    items = "".join(f'<li><a href="/{name}/{n}">{name} link number {n}</a>' for n in range(count))
    return f"<ul>{items}</ul>"


def with_comments(opening="Comments"):
    comments = "".join(
        f"<li class=comment><p class=comment-author>Reader {n}</p>"
        f"<p>{REMARK} in the winter of {1950 + n}, whatever the book of the harbour master says.</p>"
        f"<a href=#reply>Reply</a></li>"
        for n in range(20)
    )
    after = (
        f"<aside id=comments class=comments-area><h2>{opening}</h2><ol>{comments}</ol></aside>"
        f"<footer>{links('Legal', 14)}</footer>"
    )
    page = long_article(paragraphs=12).replace("</body>", after)
    return page.replace("<body>", f"<body><nav>{links('Menu', 20)}</nav>")
