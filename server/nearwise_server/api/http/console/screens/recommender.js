// Shows a user's history beside their recommendations, and the items most like one item.
import { address } from "../lib/address.js";
import { call } from "../lib/api.js";
import { filterWarnings, ranking } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { card, chips, field, filterField, heading, input, liveForm, notice, select } from "../lib/parts.js";
import { counted, readId, readJson } from "../lib/values.js";

const LATEST_EVENTS = 50;

export const recommenderFacts = (info) => [
  counted(info.user_count, "user"),
  counted(info.item_count, "item"),
  counted(info.event_count, "event"),
];

const when = (time) => (typeof time === "string" ? time.slice(0, 16).replace("T", " ") : time);

async function results(info, values, signal) {
  if (!info.item_count) return notice("It has no events yet.");
  const ask = (method, body) =>
    call({ kind: "recommenders", name: info.name, method }, { ...body, with_metadata: true }, signal);
  const link = (item) =>
    h("a.id", { href: address("recommenders", info.name, { ...values, item }) }, String(item));
  const options = { k: Number(values.k), where: readJson(values.where, "The filter") };
  const user = values.user ? readId(values.user, info.user_type) : undefined;

  function ranked(title, note, { hits, details }) {
    const list = ranking(hits, ({ id, metadata, popular, because }) => [
      [link(id), popular && h("span.chip.moved", "popular")],
      h("p", chips(metadata)),
      because?.length > 0 && h("p.muted", `Because of ${because.join(", ")}`),
    ]);
    return card(title, note, filterWarnings(details), hits.length ? list : notice("No item is left."));
  }

  async function history() {
    if (user === undefined) return card("History", "", notice("Name a user to see their history."));
    const { events } = await ask("history", { user, k: LATEST_EVENTS });
    const rows = events.map(({ item, metadata, liked, time }) => {
      const title = h("span", link(item), !liked && h("span.chip.moved", "not liked"));
      return h("li", h("div.title", title, h("span.muted", when(time))), h("p", chips(metadata)));
    });
    const body = rows.length ? h("ul.hits", rows) : notice("This user has no events.");
    return card("History", rows.length === LATEST_EVENTS ? `the latest ${rows.length}` : "latest first", body);
  }

  const cards = [await history()];
  const found = await ask("recommend", { user, ...options, explain: true });
  cards.push(ranked("Recommended", user === undefined ? "for a new visitor" : "", found));
  if (values.item) {
    const similar = await ask("similar", { item: readId(values.item, info.item_type), ...options });
    cards.push(ranked("Similar items", `to ${values.item}`, similar));
  }
  return h("div.columns", cards);
}

export async function recommender(screen) {
  const { kind, name, signal } = screen;
  const info = await call({ kind, name, method: "info" }, {}, signal);
  const example = info.user_type === "integer" ? "An integer, such as 1" : "A user's id";
  const fields = [
    field("User", input("user", { placeholder: example }), "wide"),
    field("Item", input("item", { placeholder: "To see similar ones" }), "wide"),
    filterField(),
    field("Show", select("k", ["10", "25", "100"])),
  ];
  return [
    heading(name, ...recommenderFacts(info)),
    liveForm(screen, { k: "10" }, fields, (values, latest) => results(info, values, latest)),
  ];
}
