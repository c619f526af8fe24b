// The pieces that screens share: headings, forms, and regions that load.
import { replaceParams } from "./address.js";
import { h } from "./dom.js";
import { asText, shortened } from "./values.js";

const TYPING_PAUSE_MS = 180;

export const heading = (title, ...facts) =>
  h("div.heading", h("h1", title), h("p.muted", facts.filter(Boolean).join(" · ")));

export const notice = (...parts) => h("div.notice", parts);

export const card = (title, note, ...parts) =>
  h("section.card", h("div.title", h("h2", title), h("span.muted", note)), parts);

export const chips = (metadata) =>
  h(
    "span.chips",
    Object.entries(metadata ?? {}).map(([name, value]) =>
      h("span.chip", h("span.muted", name), " ", shortened(asText(value), 80)),
    ),
  );

/** A part of the page with loading and error states. Each `show` cancels the one before. */
export function region(leaving) {
  const element = h("div.region", h("p.loading", { role: "status" }, "Loading…"));
  let latest = new AbortController();
  async function show(render) {
    latest.abort();
    latest = new AbortController();
    const signal = AbortSignal.any([leaving, latest.signal]);
    element.ariaBusy = true;
    let content;
    try {
      content = await render(signal);
    } catch (error) {
      const again = h("button", { onclick: () => show(render) }, "Try again");
      content = h("div.error", { role: "alert" }, h("p", error.message), again);
    }
    if (signal.aborted) return;
    element.replaceChildren(...h("div", content).childNodes);
    element.ariaBusy = false;
  }
  return { element, show };
}

/** A region that starts to load at once. */
export function loaded(leaving, render) {
  const { element, show } = region(leaving);
  show(render);
  return element;
}

export const field = (label, control, size = "") =>
  h("label", { class: size }, h("span", label), control);

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

/** `options` are values, or pairs of a value and its label. */
export const select = (name, options) =>
  h(
    "select",
    { name },
    options.map((each) => [each].flat()).map(([value, text = value]) => h("option", { value }, text)),
  );

export const filterField = () =>
  field("Filter", input("where", { placeholder: '{"year": {"gte": 2022}}', class: "code" }), "wide");

/** A form whose values are kept in the address, above results that follow every edit. */
export function liveForm({ params, signal }, defaults, fields, render) {
  const form = h("form.card", fields);
  const results = region(signal);
  const controls = [...form.elements].filter(({ name, type }) => name && type !== "file");
  const usual = (name) => defaults[name] ?? "";
  for (const control of controls) control.value = params[control.name] ?? usual(control.name);
  let timer;
  function update() {
    clearTimeout(timer);
    if (signal.aborted) return;
    const values = Object.fromEntries(controls.map(({ name, value }) => [name, value]));
    const changed = Object.entries(values).filter(([name, value]) => value !== usual(name));
    replaceParams(Object.fromEntries(changed));
    results.show((latest) => render(values, latest));
  }
  form.addEventListener("input", () => {
    clearTimeout(timer);
    results.element.ariaBusy = true;
    timer = setTimeout(update, TYPING_PAUSE_MS);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    update();
  });
  update();
  return [form, results.element];
}
