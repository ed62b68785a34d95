// The search page. First comes the section that defines a term, then its API entry and its glossary row.
"use strict";

(() => {
  const { HAN, split, stem, of, pattern, hits, mark } = searchWords;
  const SHOWN = 20;
  const SAY = document.documentElement.lang.startsWith("zh")
    ? {
        loading: "正在载入索引……",
        failed: "索引没能载入。请检查网络，然后刷新本页。",
        found: (count) => (count ? `找到 ${count} 处。` : "没有找到。试试少用几个词，或换一个说法。"),
        more: "显示更多",
      }
    : {
        loading: "Loading the index…",
        failed: "The index could not be loaded. Check your connection, and reload this page.",
        found: (count) => (count ? `Found in ${count} ${count > 1 ? "places" : "place"}.` : "Not found. Try fewer words, or others."),
        more: "Show more",
      };
  const [input, summary, list, more] = ["input", ".search-summary", "ul.search", ".search-more"].map((selector) =>
    document.querySelector(`.bd-search-container ${selector}`),
  );
  const key = (text) => split(text).map(stem).join(" "); // the same for "Learning-rates" and "learning rate"
  let passages = [];
  let rest = []; // the results that are not yet shown
  let words = [];

  // An entry answers to the end of its name: Linear, nn.Linear or paddle.nn.Linear, and to "batch norm".
  function scoreOfName(name, query) {
    const end = `.${query.normalize("NFKC").replace(/^(mg|minigrad|paddle)\.|\(\)$/g, "")}`;
    const bare = (text) => text.toLowerCase().replace(/[\s_-]/g, "");
    if (!bare(name).endsWith(bare(end))) return 0;
    const isMethod = /\.[A-Z]\w*\./.test(name);
    return 900 + 20 * name.endsWith(end) - 5 * isMethod - name.split(".").length;
  }

  // Of two chapters, the earlier defines a term, unless only the later spells it as the query does.
  function scoreOfTerm(term, query, kind) {
    if (key(term) !== key(query) && key(term) !== key(words.join(" "))) return 0;
    return kind === "term" ? 800 : 1000 + (split(term).join() === words.join());
  }

  function score({ kind, title, text, code, defines, page }, query, patterns) {
    const defining = defines.map((each) => (kind === "api" ? scoreOfName : scoreOfTerm)(each, query, kind));
    if (defining.some(Boolean)) return Math.max(...defining);
    const count = (where) => patterns.map((wanted) => hits(where, wanted).length);
    const [inTitle, inText, inCode, inPage] = [title, text, code, page.title].map(count);
    const wanted = key(query);
    if (!patterns.every((_, i) => inTitle[i] + inText[i] + inCode[i])) return 0;
    return (
      1 +
      (key(title) === wanted ? 100 : 0) +
      (inTitle.every(Boolean) ? (kind === "api" ? 15 : 40) : 0) +
      (defines.some((term) => kind === "section" && key(term).includes(wanted)) ? 30 : 0) +
      (patterns.length > 1 && key(text).includes(wanted) ? 25 : 0) +
      (inPage.every(Boolean) ? 10 : 0) +
      (page.address.startsWith("chapters/") ? 5 : 0) +
      5 * Math.log2(1 + Math.min(...inText))
    );
  }

  function rank(query) {
    words = of(query);
    const patterns = words.map((word) => pattern([word]));
    const scored = passages.map((passage) => [score(passage, query, patterns), passage]);
    return scored.filter(([points]) => points && words.length).sort(([a], [b]) => b - a).map(([, passage]) => passage);
  }

  function search(query) {
    // A term in the other language, as after the language switch, is looked up in this one.
    const terms = passages.filter(({ kind }) => kind === "term").map(({ defines }) => defines);
    const isNamed = passages.some(({ kind, title }) => kind === "api" && title.endsWith(`.${query}`));
    const found = rank((!isNamed && terms.find(([, other]) => key(other) === key(query))?.[0]) || query);
    if (found.length || !HAN.test(query)) return found;
    // Chinese has no spaces, so 如何设置学习率 is tried again as the book's terms that are in it.
    const known = passages.flatMap(({ defines }) => defines).filter((term) => term.length > 1 && HAN.test(term) && query.includes(term));
    const longest = known.filter((term) => !known.some((other) => other !== term && other.includes(term)));
    return rank([...new Set(longest), ...of(query).filter((word) => !HAN.test(word))].join(" "));
  }

  // The text round the place where most of the words meet, from the start of a sentence if one is near.
  function excerpt({ kind, text }) {
    const size = HAN.test(text) ? 110 : 240;
    const patterns = words.map((word) => pattern([word]));
    const meeting = (at) => patterns.filter((wanted) => hits(text.slice(at, at + 40), wanted).length).length;
    const starts = kind === "api" && text.search(pattern(words)) < size ? [] : hits(text, pattern(words));
    const at = starts.map(([start]) => start).sort((a, b) => meeting(b) - meeting(a))[0] ?? 0;
    const from = Math.max(0, Math.min(at - size / 2, text.length - size));
    const sentence = from && /^.*?(?:[.?!] |[。？！])/.exec(text.slice(from, at));
    const start = sentence ? from + sentence[0].length : from;
    return (start && !sentence ? "…" : "") + text.slice(start, start + size) + (start + size < text.length ? "…" : "");
  }

  function showMore() {
    for (const passage of rest.splice(0, SHOWN)) {
      const { page, anchor, title } = passage;
      const item = list.appendChild(document.createElement("li"));
      const add = (tag, fields) => item.appendChild(Object.assign(document.createElement(tag), fields));
      const href = `${page.address}?${new URLSearchParams({ find: words.join(" ") })}${anchor && `#${anchor}`}`;
      mark(add("a", { href, textContent: title }), words);
      if (anchor) add("span", { className: "search-page", textContent: page.title });
      mark(add("p", { className: "context", textContent: excerpt(passage) }), words);
    }
    more.hidden = !rest.length;
  }

  function show() {
    const query = input.value.trim();
    rest = search(query);
    summary.textContent = query && SAY.found(rest.length);
    list.replaceChildren();
    showMore();
  }

  function start() {
    passages = searchIndex.flatMap((page) => page.passages.map((passage) => ({ ...passage, page })));
    const follow = (event) => {
      if (event.type === "submit") event.preventDefault();
      if (event.isComposing) return; // pinyin that is not yet Chinese
      history.replaceState(null, "", `?${new URLSearchParams({ q: input.value })}`);
      show();
    };
    for (const type of ["input", "compositionend", "submit"]) input.form.addEventListener(type, follow);
    show();
  }

  input.value = new URLSearchParams(location.search).get("q") ?? "";
  if (!input.value) input.focus();
  summary.textContent = SAY.loading;
  Object.assign(more, { textContent: SAY.more, onclick: showMore });
  const onerror = () => (summary.textContent = SAY.failed);
  document.head.append(Object.assign(document.createElement("script"), { src: "search-index.js", onload: start, onerror }));
})();
