// Signs in, and shows the page that the address names.

import { keptToken, session, signIn, signOut, takeFarewell } from "./api.js";
import { auditPage } from "./audit.js";
import { camerasPage } from "./cameras.js";
import { fill, set } from "./dom.js";
import { followEvents } from "./events.js";
import { identitiesPage } from "./identities.js";
import { identityPage } from "./identity.js";
import { takePhotos } from "./photo.js";
import { searchFor, searchPage } from "./search.js";
import { watchStatus } from "./status.js";

const RETRY_MS = 2000;
const $ = (selector) => document.querySelector(selector);
let leaving = new AbortController();
let retry;

function pageFor(name, id) {
  if (name === "identities") return /^\d+$/.test(id) ? identityPage : identitiesPage;
  if (name === "audit" && session.isAdmin) return auditPage;
  return name === "search" ? searchPage : camerasPage;
}

function showPage() {
  const [, name = "", id, query] = location.hash.match(/^#\/(\w*)\/?([^?]*)\??(.*)/) ?? [];
  const page = pageFor(name, id);
  leaving.abort();
  leaving = new AbortController();
  const parts = page({ id: Number(id), query: new URLSearchParams(query), signal: leaving.signal });
  $("#page").replaceChildren(...parts.filter(Boolean));
  for (const link of document.querySelectorAll("#bar a")) {
    set(link, { "aria-current": link.hash === `#/${page === camerasPage ? "cameras" : name}` && "page" });
  }
  document.title = `${$("#page h1").textContent} · reid-plugin`;
  $("#page h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function open() {
  $("#entrance").remove();
  $("#console").hidden = false;
  $("#read-only").hidden = session.isAdmin;
  $("#bar [href='#/audit']").hidden = !session.isAdmin;
  $("#sign-out").addEventListener("click", () => signOut());
  addEventListener("hashchange", showPage);
  const forever = new AbortController().signal;
  watchStatus(forever);
  followEvents(forever);
  takePhotos(searchFor);
  showPage();
}

function ask(message) {
  $("#entrance").hidden = false;
  fill($("#entrance .error"), message);
  $("#entrance input").focus();
}

async function enter(token) {
  clearTimeout(retry);
  try {
    await signIn(token);
  } catch (error) {
    if (error.status === 0) retry = setTimeout(enter, RETRY_MS, token);
    return ask(error.status === 0 ? `${error.message} Trying again…` : error.message);
  }
  if ($("#entrance")) open();
}

$("#entrance form").addEventListener("submit", (event) => {
  event.preventDefault();
  enter($("#entrance input").value.trim());
});
if (keptToken()) enter(keptToken());
else ask(takeFarewell());
