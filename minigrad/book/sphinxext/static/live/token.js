// The token comes after the # of the address, which no request carries. It is kept for every tab.
"use strict";

const liveToken = (() => {
  let token = "";

  function take() {
    const given = /^#token=([\w-]+)$/.exec(location.hash);
    if (!given) return;
    token = given[1];
    history.replaceState(null, "", location.pathname + location.search);
    try {
      localStorage.setItem("minigrad-token", token);
    } catch {} // without storage, it holds for this page alone
  }

  take();
  addEventListener("hashchange", take);
  return () => {
    try {
      return localStorage.getItem("minigrad-token") ?? token;
    } catch {
      return token;
    }
  };
})();
