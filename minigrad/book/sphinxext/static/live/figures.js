// Turn a picture event of pictures.py into an element.
"use strict";

async function liveFigure({ text }, alt) {
  // As an image, SVG runs no script and fetches nothing. A data address has no origin to
  // misuse either, should the reader open the picture in a tab of its own.
  const svg = /\sxmlns=/.test(text) ? text : text.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"');
  return liveElement("img", { src: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`, alt });
}
