// Browses a collection, or searches it by one measure or two.
import { address } from "../lib/address.js";
import { call, firstRows } from "../lib/api.js";
import { contributions, direction, filterWarnings, ranking } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import * as ui from "../lib/parts.js";
import { asText, counted, readId, readJson, score, shortened } from "../lib/values.js";

const PREVIEW_LENGTH = 240;
// Without smoothing, these are infinite for nearly all pairs of sparse items.
const NEED_SMOOTHING = ["kl", "cross_entropy", "psi"];

export const collectionFacts = (info) => [counted(info.item_count, "item"), info.kind, info.measure];

function preview({ text, item }) {
  if (text) return typeof text === "string" ? text : Object.values(text).join(" · ");
  if (!item) return "";
  if (Array.isArray(item)) return item.map(score).join(", ");
  const pairs = Array.isArray(item.features)
    ? item.features.map((feature, at) => [feature, item.weights[at]])
    : Object.entries(item);
  const isSet = pairs.every(([, weight]) => weight === 1);
  return pairs.map(([name, value]) => (isSet ? name : `${name}: ${asText(value)}`)).join(", ");
}

class View {
  constructor(info, values, signal) {
    Object.assign(this, { info, values, signal });
    this.where = readJson(values.where, "The filter");
    this.k = Number(values.k);
  }

  target(method) {
    return { kind: "collections", name: this.info.name, method };
  }

  describe(row) {
    const href = address("collections", this.info.name, { ...this.values, by: "id", q: row.id });
    const link = h("a.id", { href, title: "Find the items nearest to this one" }, String(row.id));
    return [[link, ui.chips(row.metadata)], h("p", shortened(preview(row), PREVIEW_LENGTH))];
  }

  async browse() {
    const body = { where: this.where };
    const total = (await call(this.target("count"), body, this.signal)).value;
    if (!total) return ui.notice(this.where ? "No item passes the filter." : "It has no items yet.");
    const rows = await firstRows(this.target("scan"), body, this.k, this.signal);
    const entries = rows.map((row) => h("li", this.describe(row)));
    const note = `${rows.length} of ${counted(total, "item")}; choose one to find its neighbours`;
    return ui.card("Items", note, h("ul.hits", entries));
  }

  query() {
    const { by, q } = this.values;
    if (by === "id") return { id: readId(q, this.info.id_type) };
    return { item: by === "json" ? readJson(q, "The query") : q };
  }

  scoring(measure, typed) {
    const isOwn = measure === this.info.measure;
    const smooths = !isOwn && this.info.kind === "sparse" && NEED_SMOOTHING.includes(measure);
    return { measure, ...(smooths && { smoothing: { additive: 0.1 } }), ...readJson(typed, "Parameters") };
  }

  explanation(query, hit, scoring, isOpen) {
    const id = readId(hit.id, this.info.id_type);
    const [method, pair] =
      "id" in query ? ["explain", { left: query.id, right: id }] : ["explain_hit", { ...query, id }];
    const load = async (signal) =>
      contributions(await call(this.target(method), { ...pair, ...scoring }, signal), 8);
    const details = h("details", { open: isOpen }, h("summary", "Why this score"));
    const fill = () => details.append(ui.loaded(this.signal, load));
    details.addEventListener("toggle", fill, { once: true });
    return details;
  }

  async find(query, scoring) {
    const options = { k: this.k, where: this.where, with_metadata: true, with_text: this.info.store_text };
    const body = { ...query, ...scoring, ...options };
    const found = await call(this.target("search"), body, this.signal);
    const bare = found.hits.filter((hit) => !hit.text);
    if (bare.length) {
      const ids = bare.map((hit) => readId(hit.id, this.info.id_type));
      const { items } = await call(this.target("get"), { ids }, this.signal);
      bare.forEach((hit, at) => (hit.item = items[at].item));
    }
    return found;
  }

  /** `other` is the hits of the measure that this one is set beside, if any. */
  column(query, scoring, { hits, details }, other) {
    function movement(hit) {
      const before = other.findIndex(({ id }) => id === hit.id);
      const rise = before - hits.indexOf(hit);
      if (before < 0) return h("span.chip.moved", "only here");
      return rise !== 0 && h("span.chip.moved", `${rise > 0 ? "up" : "down"} ${Math.abs(rise)}`);
    }
    const list = ranking(hits, (hit) => {
      const [title, text] = this.describe(hit);
      const why = this.explanation(query, hit, scoring, hit === hits[0]);
      return [[title, other && movement(hit)], text, why];
    });
    const { measure, ...parameters } = scoring;
    const body = hits.length ? list : ui.notice("Nothing matches.");
    return ui.card([measure, ui.chips(parameters)], direction(details), filterWarnings(details), body);
  }

  async search() {
    const { measure, parameters, beside, besideParameters } = this.values;
    const query = this.query();
    const first = this.scoring(measure, parameters);
    const found = await this.find(query, first);
    if (!beside) return this.column(query, first, found);
    const second = ui.loaded(this.signal, async () => {
      const scoring = this.scoring(beside, besideParameters);
      return this.column(query, scoring, await this.find(query, scoring), found.hits);
    });
    return h("div.columns", this.column(query, first, found), second);
  }
}

export async function collection(screen) {
  const { kind, name, signal } = screen;
  const measures = (await call({ method: "measures" }, {}, signal)).value.map((each) => each.name);
  const info = await call({ kind, name, method: "info" }, {}, signal);
  const takesText = info.kind === "sparse" && info.feature_type !== "integer";
  const json = (placeholder) => ({ placeholder, class: "code" });
  const fields = [
    ui.field("Search by", ui.select("by", [["text", "Text"], ["id", "Id"], ["json", "Item as JSON"]])),
    ui.field("Query", ui.input("q", { placeholder: "Leave empty to browse" }), "wide"),
    ui.filterField(),
    ui.field("Show", ui.select("k", ["10", "25", "100", "500"])),
    h("hr"),
    ui.field("Measure", ui.select("measure", measures)),
    ui.field("Parameters", ui.input("parameters", json('{"weighting": "binary"}')), "wide"),
    ui.field("Second measure", ui.select("beside", [["", "None"], ...measures])),
    ui.field("Its parameters", ui.input("besideParameters", json('{"k1": 2}')), "wide"),
  ];
  const defaults = { by: takesText ? "text" : "id", k: "10", measure: info.measure };
  return [
    ui.heading(name, ...collectionFacts(info), counted(info.feature_count, "feature")),
    ui.liveForm(screen, defaults, fields, (values, latest) => {
      const view = new View(info, values, latest);
      return values.q ? view.search() : view.browse();
    }),
  ];
}
