// Show how each exercise stands, wherever it is named, and let the reader take the answers away.
"use strict";

(() => {
  const SIZE_LIMIT = 50e6; // bytes, of a file of answers
  const names = document.currentScript.dataset.exercises.split(" ").filter(Boolean);
  const answer = (name) => liveWork.get(`answer ${name}`);
  const passed = (some) => some.filter((name) => answer(name)?.verdict === "passed").length;

  // A verdict is dropped when the answer changes, so "written" is an answer that awaits its check.
  const stateOf = (name) => (answer(name) ? (["passed", "wrong"].find((v) => v === answer(name).verdict) ?? "written") : "");

  function badge(owner, state, text, title = text) {
    owner.querySelector(":scope > .live-badge")?.remove();
    if (!state) return;
    const mark = liveElement("span", { className: `live-badge live-${state}`, title, role: "img", ariaLabel: title }, text);
    owner.insertBefore(mark, owner.querySelector(":scope > .headerlink"));
  }

  function show() {
    for (const name of names) {
      const state = stateOf(name);
      const sign = { passed: "✓", wrong: "✗", written: "…" }[state];
      const words = liveWords.states[state];
      const section = document.getElementById(`exercise-${name}`)?.closest("section");
      if (section) badge(section.querySelector("h3"), state, `${sign} ${words}`, words);
      for (const link of document.querySelectorAll(`.live-overview a[href$="#exercise-${name}"]`)) {
        badge(link.parentElement, state, `${sign} ${words}`, words);
      }
      for (const link of section ? document.querySelectorAll("nav.page-toc a") : []) {
        if (document.getElementById(decodeURIComponent(link.hash.slice(1)))?.closest("section") === section) badge(link, state, sign, words);
      }
    }
    for (const link of document.querySelectorAll(".bd-sidebar-primary a.reference.internal")) {
      const chapter = /\/chapters\/(\d+)-[^/]*$/.exec(link.pathname)?.[1];
      const own = /\/progress\.html$/.test(link.pathname) ? names : names.filter((name) => name.match(/^\d+/)[0] === chapter);
      const state = passed(own) === own.length ? "passed" : own.some((name) => stateOf(name) === "wrong") ? "wrong" : "written";
      badge(link, own.some(answer) && state, `${passed(own)}/${own.length}`, liveSay(liveWords.passedOf, passed(own), own.length));
    }
    for (const bar of document.querySelectorAll(".live-answers")) {
      bar.querySelector(".live-count").textContent = liveSay(liveWords.passedOf, passed(names), names.length);
      bar.querySelector(".live-download").disabled = !names.some(answer);
    }
  }

  function download() {
    const files = names.filter(answer).map((name) => [`${name}.py`, answer(name).code]);
    const href = URL.createObjectURL(liveArchive.write(files));
    liveElement("a", { href, download: "minigrad-answers.zip" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }

  async function load(file) {
    const files = file.size <= SIZE_LIMIT && liveArchive.read(await file.arrayBuffer());
    const found = (files || []).map(([name, code]) => [name.replace(/\.py$/, ""), code]).filter(([name]) => names.includes(name));
    if (!found.length) return liveWords.notAnswers;
    let news = found.filter(([name, code]) => answer(name)?.code !== code);
    const clashes = news.map(([name]) => name).filter(answer);
    if (clashes.length && !confirm(liveSay(liveWords.replace, clashes.join(", ")))) news = news.filter(([name]) => !answer(name));
    const kept = news.map(([name, code]) => liveWork.set(`answer ${name}`, code));
    return kept.every(Boolean) ? liveSay(liveWords.loaded, news.length) : liveWords.notSaved;
  }

  for (const bar of document.querySelectorAll(".live-answers")) {
    const said = liveElement("span", { role: "status" });
    const chooser = liveElement("input", { type: "file", accept: ".zip", hidden: true });
    chooser.onchange = async () => {
      if (chooser.files.length) said.textContent = await load(chooser.files[0]);
      chooser.value = "";
    };
    bar.append(
      liveElement("span", { className: "live-count" }),
      liveElement("button", { type: "button", className: "live-download", onclick: download }, liveWords.download),
      liveElement("button", { type: "button", onclick: () => chooser.click() }, liveWords.load),
      chooser,
      said,
    );
  }
  liveWork.watch((name) => name.startsWith("answer ") && show());
  show();
})();
