// Lists what the server holds.
import { address } from "../lib/address.js";
import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { heading, notice } from "../lib/parts.js";
import { counted } from "../lib/values.js";
import { collectionFacts } from "./collection.js";
import { graphFacts } from "./graph.js";
import { recommenderFacts } from "./recommender.js";

// Each description is a call, so later resources show only their names.
const MOST_DESCRIBED = 24;

export const KINDS = [
  { kind: "collections", title: "Collections", noun: "collection", facts: collectionFacts },
  { kind: "graphs", title: "Graphs", noun: "graph", facts: graphFacts },
  { kind: "recommenders", title: "Recommenders", noun: "recommender", facts: recommenderFacts },
];

const tile = (href, title, note) => h("a.card.tile", { href }, h("h3", title), note);

function group({ kind, title, noun, facts }, names, signal) {
  const tiles = names.map((name, at) => {
    const note = h("p.muted", "\u00a0");
    if (at < MOST_DESCRIBED)
      call({ kind, name, method: "info" }, {}, signal).then(
        (info) => (note.textContent = facts(info).join(" · ")),
        (error) => (note.textContent = error.message),
      );
    return tile(address(kind, name), name, note);
  });
  const empty = notice(`No ${kind} yet. Make one with `, h("code", `create_${noun}`), ".");
  return [h("h2", title), tiles.length ? h("div.tiles", tiles) : empty];
}

export const home = ({ names, signal }) => [
  heading("Overview", ...KINDS.map(({ kind, noun }) => counted(names[kind].length, noun))),
  KINDS.map((each) => group(each, names[each.kind], signal)),
  h("h2", "Without storing anything"),
  h(
    "div.tiles",
    tile(address("compare"), "Compare", h("p.muted", "Two sets, texts, distributions or vectors")),
    tile(address("drift"), "Drift", h("p.muted", "Which columns changed between two files")),
  ),
];
