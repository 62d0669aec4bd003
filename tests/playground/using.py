"""What a user does in the playground, and sees there."""

import base64
import json
import os
import re
import subprocess

from playwright.sync_api import expect

from tests.omitting import links
from tests.origin import PROSE, article

PHONE = {"width": 360, "height": 740}
LEAST_CONTRAST = """() => {
    const parts = colour => colour.match(/[\\d.]+/g).map(Number);
    const linear = v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = node => {
        const colour = parts(getComputedStyle(node).backgroundColor);
        return colour[3] === 0 ? behind(node.parentElement) : colour;
    };
    const hasText = node => [...node.childNodes].some(c => c.nodeType == 3 && c.data.trim());
    const texts = [...document.body.querySelectorAll("*")].filter(n => n.checkVisibility() && hasText(n));
    return Math.min(...texts.map(node => {
        const ratio = light(parts(getComputedStyle(node).color)) / light(behind(node));
        return Math.max(ratio, 1 / ratio);
    }));
}"""
COUNT_INK = """async png => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(png), c => c.charCodeAt(0))]));
    const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    const {data} = canvas.getImageData(0, 0, image.width, image.height);
    return data.filter((green, at) => at % 4 == 1 && green < 150).length;
}"""


def button(page, name):
    return page.get_by_role("button", name=re.compile(rf"^{name}\b"))


def frame(page):
    return page.frame_locator("iframe")


def shows(page, heading):
    expect(frame(page).get_by_role("heading").first).to_have_text(heading)


def ink(page, height=200, width=None):
    """How many dark pixels are on the screen at the top of the frame, within its border."""
    box = page.locator("iframe").bounding_box()
    width = width or box["width"] - 30
    clip = {"x": box["x"] + 1, "y": box["y"] + 1, "width": width, "height": height}
    return page.evaluate(COUNT_INK, base64.b64encode(page.screenshot(clip=clip)).decode())


def has_read(page, heading):
    """The reply has arrived, whether or not it can be seen."""
    expect(page.locator("#markdown")).to_contain_text(f"# {heading}")


def read(page, url):
    page.get_by_label("Paste a URL").fill(url)
    button(page, "Read").click()


def upload(page, name, content, label="application/octet-stream"):
    content = content.encode() if isinstance(content, str) else content
    page.locator("[type=file]").set_input_files(
        {"name": name, "mimeType": label, "buffer": content}
    )


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel")


def copied(page, label):
    button(page, label).click()
    return page.evaluate("navigator.clipboard.readText()")


def by_curl(page, folder=None, key=""):
    line, variables = copied(page, "Copy curl") + " -sS", os.environ | {"PLAINPAGE_KEY": key}
    return json.loads(subprocess.check_output(line, shell=True, cwd=folder, env=variables))


def posts(page):
    """A list that grows with each request that can cost a credit."""
    sent = []
    page.on("request", lambda r: re.search("/convert/|/find", r.url) and sent.append(r))
    return sent


def cluttered():
    """An article with a footer, a heading that occurs twice, and anchors of its own."""
    body = (
        f"<p>{PROSE}</p><h2 id=north>Notes (draft)</h2><p>Puffins nest on the cliff. {PROSE}</p>"
        f"<h3>Tides &lt;b&gt;</h3><p>{PROSE}</p>"
        f"<h2 id=S.2>Notes (draft)</h2><p>Seals sleep on the sand. {PROSE}</p>"
    )
    return article(body=body).replace("</main>", f"</main><footer>{links('Legal', 14)}</footer>")
