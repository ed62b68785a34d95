// Show the SVG of a `viz.Slides` one step at a time. This needs no Python.
"use strict";

// Gives null for any other SVG.
function liveSlides(svgText, alt) {
  if (!svgText.includes('class="slide"')) return null;
  const svg = new DOMParser().parseFromString(svgText, "image/svg+xml").documentElement;
  const slides = [...svg.children].filter((child) => child.matches("g.slide[data-height]"));
  if (svg.localName !== "svg" || slides.length < 2) return null;
  for (const slide of slides) slide.remove();

  const button = (label, by) => liveElement("button", { type: "button", onclick: () => move(by) }, label);
  const [previous, next] = [button(liveWords.previous, -1), button(liveWords.next, 1)];
  const range = liveElement("input", { type: "range", min: 1, max: slides.length, value: 1, oninput: show });
  range.setAttribute("aria-label", liveWords.step);
  const count = liveElement("output");
  const image = liveElement("img", { className: "plot" });
  const bar = liveElement("div", { className: "live-slides-bar" }, previous, range, count, next);

  function move(by) {
    range.valueAsNumber += by; // which keeps it within its ends
    show();
  }

  function show() {
    const number = range.valueAsNumber;
    const [page, slide] = [svg.cloneNode(true), slides[number - 1].cloneNode(true)];
    const height = slide.getAttribute("data-height");
    slide.removeAttribute("transform");
    slide.querySelector(".rule")?.remove();
    for (const sized of [page, page.querySelector("rect")]) sized?.setAttribute("height", height);
    page.setAttribute("viewBox", `0 0 ${page.getAttribute("width")} ${height}`);
    page.append(slide);
    // As an image with a data address, SVG runs no script and fetches nothing.
    image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(page))}`;
    count.value = `${number} / ${slides.length}`;
    image.alt = `${alt} (${count.value})`;
    // A button that was really disabled would lose the keyboard's focus.
    previous.setAttribute("aria-disabled", number === 1);
    next.setAttribute("aria-disabled", number === slides.length);
  }

  bar.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1, Home: -slides.length, End: slides.length }[event.key];
    if (!by || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation(); // the theme turns the page on these keys
    move(by);
  };
  show();
  return liveElement("div", { className: "live-slides" }, bar, image);
}

// The book's own figures. Each is in the browser's cache once it has loaded.
addEventListener("DOMContentLoaded", () => {
  if (location.protocol === "file:") return; // where no script may read a file
  for (const image of document.querySelectorAll("figure.plot img.plot")) {
    const address = image.src;
    const upgrade = async () => {
      const text = await fetch(address).then((reply) => reply.text(), () => "");
      const slides = liveSlides(text, image.alt);
      if (slides) image.closest("figure.plot > *")?.replaceWith(slides);
    };
    if (image.complete) upgrade();
    else image.addEventListener("load", upgrade, { once: true });
  }
});
