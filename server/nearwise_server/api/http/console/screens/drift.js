// Reports which columns changed between two files.
import { address } from "../lib/address.js";
import { call } from "../lib/api.js";
import { pairedBars } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { card, field, heading, input, liveForm, notice } from "../lib/parts.js";
import { EXTENSIONS, readTable } from "../lib/tables.js";
import { counted, percent, readNumber, score } from "../lib/values.js";

/** Invented orders. A `shift` raises the prices, and moves orders to the app. */
function sampleTable(shift) {
  const column = (stride, valueAt) =>
    Array.from({ length: 600 }, (_, row) => valueAt(((row + 600 * shift) * stride) % 1));
  return {
    price: column(Math.SQRT2, (u) => 10 * Math.round(2 + 2 * shift + 6 * u * u)),
    channel: column(Math.PI, (u) => (u < 0.3 + 0.25 * shift ? "app" : u < 0.85 ? "web" : "phone")),
    quantity: column(Math.E, (u) => 1 + Math.floor(5 * u ** 3)),
    region: column(Math.LN2, (u) => ["north", "south", "east", "west"][Math.floor(4 * u)]),
  };
}

function columnCard(column) {
  const { bins, before, after, of_lengths } = column.histogram;
  const share = (counts, at) => counts[at] / (counts.reduce((a, b) => a + b, 0) || 1) || 0;
  const rows = bins.map((bin, at) => [bin, share(before, at), share(after, at)]);
  const figures = `score ${score(column.score)} · adjusted p ${score(column.adjusted_p_value)}`;
  return card(
    column.name,
    h("span", { class: column.drifted ? "chip moved" : "chip" }, column.verdict),
    h("p.muted", figures, of_lengths && " · bins are lengths"),
    ["added", "removed", "retyped"].includes(column.verdict) && h("p", column.change),
    column.news && h("p", column.news),
    rows.length > 0 && pairedBars(["Before", "After"], rows, percent),
  );
}

async function report([before, after], values, signal) {
  const ignore = values.ignore.split(",").map((name) => name.trim()).filter(Boolean);
  const body = { before, after, alpha: readNumber(values.alpha), ignore };
  const { columns, drifted } = await call({ method: "drift" }, body, signal);
  columns.sort((a, b) => b.drifted - a.drifted || b.score - a.score);
  return [
    h("h2", { role: "status" }, `${drifted.length} of ${counted(columns.length, "column")} drifted`),
    h("div.tiles.large", columns.map(columnCard)),
  ];
}

export function drift(screen) {
  const pickers = ["before", "after"].map((name) => input(name, { type: "file", accept: EXTENSIONS }));
  const fields = [
    field("Before", pickers[0], "wide"),
    field("After", pickers[1], "wide"),
    field("Columns to ignore", input("ignore", { placeholder: "id, time" })),
    field("False alarm rate", input("alpha", { type: "number", min: 0, max: 1, step: 0.01 })),
  ];
  async function results(values, signal) {
    const files = pickers.flatMap((picker) => [...picker.files]);
    if (files.length === 2) return report(await Promise.all(files.map(readTable)), values, signal);
    if (!files.length && screen.name === "sample") return report([0, 1].map(sampleTable), values, signal);
    const sample = h("a", { href: address("drift", "sample") }, "see a sample report");
    return notice(`Choose two files (${EXTENSIONS}), or `, sample, ".");
  }
  return [
    heading("Drift", "Which columns changed between two tables? The server stores neither."),
    liveForm(screen, { alpha: "0.05" }, fields, results),
  ];
}
