// Asks for a key, when the server has refused a call for want of one.
import { key } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, heading, input } from "../lib/parts.js";

export function askForKey(wasRefused, carryOn) {
  const secret = input("key", { type: "password", required: "", pattern: "[ -~]+" });
  function onsubmit(event) {
    event.preventDefault();
    key.set(secret.value.trim());
    carryOn();
  }
  return h(
    "div.region.narrow",
    heading("This server needs a key", "It is kept in this tab, and sent only to this server."),
    wasRefused && h("div.error", { role: "alert" }, "The server did not accept that key."),
    h("form.card", { onsubmit }, field("API key", secret, "wide"), h("button.primary", "Continue")),
  );
}
