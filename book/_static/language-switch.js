// The language switch keeps the reader's place, and a search. Both languages have the same anchors.
"use strict";

(() => {
  const link = document.getElementById("language-switch");

  // The section or API entry that is being read: the last to start in the top third of the window.
  function place() {
    const places = [...document.querySelectorAll("article section section[id], article dt.sig[id]")];
    const top = (node) => node.getBoundingClientRect().top;
    const asked = document.querySelector(":target")?.closest("section, dt");
    // Where the reader was sent wins while it is in sight, since the page may end too soon for it to rise.
    if (places.includes(asked) && top(asked) >= 0 && top(asked) < innerHeight) return asked.id;
    return scrollY > 0 ? (places.filter((node) => top(node) < innerHeight / 3).pop()?.id ?? "") : "";
  }

  // Not only on a click, since a link may also be copied or opened in a new tab.
  for (const event of ["pointerdown", "focus", "click"]) {
    link.addEventListener(event, () => {
      const query = document.querySelector(".bd-search-container input")?.value;
      link.search = query ? new URLSearchParams({ q: query }) : "";
      link.hash = place();
    });
  }
})();
