// The words of a search: how they are matched, and marked in a result and on the page that it opens.
"use strict";

const searchWords = (() => {
  const HAN = /[\u3400-\u9fff]/;
  const WORD = /[\u3400-\u9fff]+|(?:(?![\u3400-\u9fff])[\p{L}\p{N}_])+/gu;
  const FILLER = /^(a|an|and|are|do|does|how|i|in|is|of|the|to|what|why)$/;

  const split = (text) => text.normalize("NFKC").toLowerCase().match(WORD) ?? [];
  // Enough that "broadcasting" finds "broadcasts", and "queries" finds "query".
  const stem = (word) => word.replace(/^([a-z]{3,}?)(?:ings?|ies|es|ed|[ey]|([^s])s)$/, "$1$2");

  // What to look for in a query. A question's filler is dropped.
  function of(query) {
    const words = [...new Set(split(query))].slice(0, 30);
    const telling = words.filter((word) => !FILLER.test(word));
    return telling.length ? telling : words;
  }

  // Chinese matches anywhere. Another word matches from its start, and a very short one only whole.
  function pattern(words) {
    const latin = words.filter((word) => !HAN.test(word));
    const starts = latin.map((word) => (word.length < 3 ? `${word}(?![a-z0-9])` : `${stem(word)}[a-z]*`));
    const han = words.filter((word) => HAN.test(word)).sort((a, b) => b.length - a.length);
    return new RegExp(`(^|[^a-z0-9])(${starts.join("|") || "(?!)"})|(${han.join("|") || "(?!)"})`, "gi");
  }

  // Each hit in a text, as its start and its end.
  const hits = (text, wanted) =>
    [...text.matchAll(wanted)].map((hit) => [hit.index + (hit[1]?.length ?? 0), hit.index + hit[0].length]);

  // A formula's source is left whole for MathJax.
  function mark(root, words) {
    const wanted = pattern(words);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts) {
      if (text.parentElement.closest(".math, svg, script, style, textarea, button")) continue;
      for (const [start, end] of hits(text.data, wanted).reverse()) {
        const range = new Range();
        range.setStart(text, start);
        range.setEnd(text, end);
        range.surroundContents(Object.assign(document.createElement("span"), { className: "highlighted" }));
      }
    }
  }

  // A result's link holds ?find=WORDS. A reload, or Escape, takes the marks away.
  const address = new URL(location);
  const words = of(address.searchParams.get("find") ?? "");
  const article = document.querySelector("article");
  if (words.length && article) {
    mark(article, words);
    address.searchParams.delete("find");
    history.replaceState(null, "", address);
    addEventListener("load", async () => {
      await window.MathJax?.startup?.promise; // formulas move the text below them
      const section = document.getElementById(address.hash.slice(1)) ?? article.querySelector("section");
      const own = (selector) =>
        [...section.querySelectorAll(selector)].filter((node) => node.closest("section") === section);
      const whole = (node) => words.every((word) => hits(node.textContent, pattern([word])).length);
      const hit = own("strong").find(whole) ?? own(".highlighted")[0];
      if (hit?.getBoundingClientRect().bottom > innerHeight) hit.scrollIntoView({ block: "center" });
    });
  }

  return { HAN, split, stem, of, pattern, hits, mark };
})();
