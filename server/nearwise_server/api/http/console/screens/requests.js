// The dialog that gives any of a screen's requests as curl or Python.
import { requests } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, select } from "../lib/parts.js";
import { asCurl, asPython } from "../lib/snippets.js";

function snippet(language, code) {
  const text = h("pre", { tabindex: 0, "aria-label": language }, code);
  async function onclick({ target }) {
    try {
      await navigator.clipboard.writeText(code);
      target.textContent = "Copied";
    } catch {
      // The clipboard is only for pages on HTTPS or localhost.
      getSelection().selectAllChildren(text);
      target.textContent = "Selected: now copy it";
    }
  }
  const button = h("button", { onclick, "aria-live": "polite" }, `Copy ${language}`);
  return h("section", h("div.title", h("h3", language), button), text);
}

export function showRequests(dialog) {
  const made = new Map([...requests].reverse());
  const choice = select("request", [...made.keys()]);
  const snippets = h("div.region");
  choice.onchange = () => {
    const request = made.get(choice.value);
    snippets.replaceChildren(snippet("curl", asCurl(request)), snippet("Python", asPython(request)));
  };
  choice.onchange();
  const close = h("button", { onclick: () => dialog.close() }, "Close");
  const top = h("div.title", h("h2", "Copy a request"), close);
  dialog.replaceChildren(h("div.region", top, field("Request, latest first", choice), snippets));
  dialog.showModal();
}
