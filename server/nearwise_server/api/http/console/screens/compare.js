// Scores two items by several measures at once, as they are edited.
import { address } from "../lib/address.js";
import { call } from "../lib/api.js";
import { contributions, direction, pairedBars } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { card, field, heading, input, liveForm, notice, select } from "../lib/parts.js";
import { counted, percent, readNumber, score } from "../lib/values.js";

const MOST_FEATURES = 24;
const pieces = (text, by) => text.split(by).map((piece) => piece.trim()).filter(Boolean);

function readCounts(text) {
  const counts = new Map();
  for (const line of pieces(text, "\n")) {
    const [, label, count] = line.match(/^(.*):([^:]*)$/s) ?? [];
    if (!label) throw new Error(`Write “${line}” as label: count.`);
    counts.set(label.trim(), (counts.get(label.trim()) ?? 0) + readNumber(count));
  }
  return Object.fromEntries(counts);
}

const SORTS = new Map(
  Object.entries({
    sets: {
      hint: "members, between commas",
      left: "flour, egg, milk, butter, sugar",
      right: "flour, butter, sugar, vanilla",
      read: (text) => ({ set: [...new Set(pieces(text, /[,\n]/))] }),
      measures: ["jaccard", "dice", "overlap", "containment", "cosine", "hamming"],
    },
    texts: {
      hint: "any text",
      left: "Fast search in sparse vectors, and search in sets",
      right: "Dense vectors for fast image search",
      read: (text) => text,
      measures: ["cosine", "jaccard", "weighted_jaccard", "containment", "js", "euclidean"],
    },
    distributions: {
      hint: "label: count, one a line",
      left: "home: 510\nsearch: 290\nbasket: 140\nhelp: 60",
      right: "home: 480\nsearch: 150\nbasket: 0\nhelp: 340",
      read: readCounts,
      measures: ["kl", "js", "hellinger", "total_variation", "psi", "cross_entropy"],
    },
    vectors: {
      hint: "numbers, between commas or spaces",
      left: "1, 3, 0.5, 4, 2",
      right: "2, 2.5, 0, 5, -1",
      read: (text) => ({ vector: pieces(text, /[,\s]/).map(readNumber) }),
      measures: ["cosine", "dot", "pearson", "euclidean", "manhattan", "chebyshev"],
    },
  }),
);
const SMOOTHINGS = [
  ["none", "None"],
  ["additive", "Additive"],
  ["dirichlet", "Dirichlet"],
  ["jelinek_mercer", "Jelinek-Mercer"],
];

/** The items as the server read them, in an order that holds still during edits. */
function itemsCard(features, asShares) {
  const total = (side) => (asShares && features.reduce((sum, row) => sum + row[side], 0)) || 1;
  const [left, right] = [total("left"), total("right")];
  const rows = features
    .slice(0, MOST_FEATURES)
    .map((row) => [String(row.feature), row.left / left, row.right / right])
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  const note = `${rows.length < features.length ? `${rows.length} of ` : ""}${counted(features.length, "feature")}`;
  const chart = pairedBars(["Left", "Right"], rows, asShares ? percent : score);
  return card(asShares ? "Shares before smoothing" : "Values", note, chart);
}

function measureCard(name, { value, reason }) {
  if (reason) return card(name, "", h("p.warning", reason.message));
  const figure = h("output", { "aria-label": name }, score(value.score));
  return card(name, direction(value.details), figure, contributions(value, 5));
}

async function results(sort, values, signal) {
  if (!values.left.trim() || !values.right.trim()) return notice("Fill in both sides.");
  const body = { left: sort.read(values.left), right: sort.read(values.right) };
  if (values.smoothing && values.smoothing !== "none")
    body.smoothing = { [values.smoothing]: readNumber(values.strength) };
  const answers = await Promise.allSettled(
    sort.measures.map((measure) => call({ method: "explain" }, { ...body, measure }, signal)),
  );
  const answered = answers.find(({ value }) => value);
  if (!answered) throw answers[0].reason;
  return h(
    "div.split",
    h("div.tiles", sort.measures.map((name, at) => measureCard(name, answers[at]))),
    itemsCard(answered.value.features, Boolean(values.smoothing)),
  );
}

export function compare(screen) {
  const name = SORTS.has(screen.name) ? screen.name : "sets";
  const sort = SORTS.get(name);
  const tab = (each) =>
    h("a", { href: address("compare", each), "aria-current": each === name && "page" }, each);
  const isDistribution = name === "distributions";
  const side = (label, name) =>
    field(`${label} (${sort.hint})`, h("textarea", { name, rows: isDistribution ? 4 : 2 }), "wide");
  const fields = [side("Left", "left"), side("Right", "right")];
  if (isDistribution)
    fields.push(
      h("hr"),
      field("Smoothing", select("smoothing", SMOOTHINGS)),
      field("Strength", input("strength", { type: "number", min: 0, step: 0.1 })),
    );
  const defaults = { left: sort.left, right: sort.right, smoothing: "additive", strength: "0.5" };
  return [
    heading("Compare", "Edit either side. The bars show what each feature adds to a score."),
    h("div.tabs", [...SORTS.keys()].map(tab)),
    liveForm(screen, defaults, fields, (values, signal) => results(sort, values, signal)),
  ];
}
