// Download a page's notebook with links to this very site, whose address the build may not know.
// The button's own file has no links, and is what a reader gets if this fails.
"use strict";

(() => {
  const UNKNOWN_ADDRESS = "https://book.invalid/"; // as in notebooks.py
  const { origin, pathname } = new URL("../../../", document.currentScript.src);
  // The address goes into Markdown links, within Python strings, within JSON.
  const escaped = (sign) => `%${sign.charCodeAt(0).toString(16)}`;
  const site = origin + pathname.replace(/['"()\\]/g, escaped);

  async function linked(plain) {
    const reply = await fetch(`${plain}.in`, { cache: "no-cache" });
    const text = (await reply.text()).split(UNKNOWN_ADDRESS).join(site);
    if (!JSON.parse(text).cells) throw new Error("this is no notebook");
    return URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  }

  document.addEventListener("click", async (event) => {
    const button = event.target.closest?.("#notebook-download");
    if (!button || location.protocol === "file:") return;
    event.preventDefault();
    const href = await linked(button.href).catch(() => button.href);
    const download = button.getAttribute("href");
    Object.assign(document.createElement("a"), { href, download }).click();
  });
})();
