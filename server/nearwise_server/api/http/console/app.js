// Shows the screen that the address names, and keeps the frame around it up to date.
import { call, key, requests } from "./lib/api.js";
import { address, readAddress, replaceParams } from "./lib/address.js";
import { h } from "./lib/dom.js";
import { heading, notice, region } from "./lib/parts.js";
import { collection } from "./screens/collection.js";
import { compare } from "./screens/compare.js";
import { drift } from "./screens/drift.js";
import { graph } from "./screens/graph.js";
import { KINDS, home } from "./screens/home.js";
import { askForKey } from "./screens/key.js";
import { recommender } from "./screens/recommender.js";
import { showRequests } from "./screens/requests.js";

const SCREENS = new Map([
  ["", home],
  ["collections", collection],
  ["graphs", graph],
  ["recommenders", recommender],
  ["compare", compare],
  ["drift", drift],
]);
const find = (selector) => document.querySelector(selector);
const main = find("main");
let leaving = new AbortController();

const missing = () => [heading("Nothing is here"), notice("The address names no screen.")];

function fillMenu(names, here) {
  const link = (text, kind, name = "") => {
    const isHere = kind === here.kind && (!name || name === here.name);
    return h("a", { href: address(kind, name), "aria-current": isHere && "page" }, text);
  };
  find("nav").replaceChildren(
    link("Overview", ""),
    link("Compare", "compare"),
    link("Drift", "drift"),
    ...KINDS.filter(({ kind }) => names[kind]?.length).flatMap(({ kind, title }) => [
      h("h2", title),
      ...names[kind].map((name) => link(name, kind, name)),
    ]),
  );
}

function begin() {
  leaving.abort();
  leaving = new AbortController();
  find("#forget").hidden = !key.get();
  find("#menu").ariaExpanded = false;
  return leaving.signal;
}

async function show() {
  const here = readAddress();
  if (here.params.key) {
    key.set(here.params.key);
    delete here.params.key;
    replaceParams(here.params);
  }
  const signal = begin();
  requests.clear();
  document.title = [here.name, here.kind, "Nearwise"].filter(Boolean).join(" · ");
  const page = region(signal);
  main.replaceChildren(page.element);
  if (!find("nav a")) fillMenu({}, here);
  await page.show(async () => {
    const list = async ({ kind }) => [kind, (await call({ method: kind }, {}, signal)).value];
    const names = Object.fromEntries(await Promise.all(KINDS.map(list)));
    fillMenu(names, here);
    return (SCREENS.get(here.kind) ?? missing)({ ...here, names, signal });
  });
}

function setTheme(theme) {
  document.documentElement.style.colorScheme = theme;
  localStorage.setItem("theme", theme);
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  show();
});
addEventListener("unauthenticated", () => {
  const wasRefused = Boolean(key.get());
  key.set("");
  begin();
  fillMenu({}, readAddress());
  main.replaceChildren(askForKey(wasRefused, show));
  main.querySelector("input").focus();
});
find("#skip").onclick = () => main.focus();
find("#code").onclick = () => showRequests(find("dialog"));
find("#menu").onclick = ({ target }) => (target.ariaExpanded = target.ariaExpanded !== "true");
find("#forget").onclick = () => {
  key.set("");
  show();
};
find("#theme").onclick = () => {
  const chosen = document.documentElement.style.colorScheme;
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  setTheme(isDark ? "light" : "dark");
};
setTheme(localStorage.getItem("theme") ?? "");
show();
