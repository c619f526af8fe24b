// Bars, and the lists that are made of them.
import { h } from "./dom.js";
import { scaleOf, score } from "./values.js";

export function bar(value, scale, series = "") {
  const share = Math.min(Math.abs(value) / scale, 1) || 0;
  const fill = h("span", { class: value < 0 ? "negative" : series, style: { width: `${100 * share}%` } });
  return h("span.bar", fill);
}

const row = (label, bars, ...figures) =>
  h(
    "div.row",
    h("span.label", { title: label }, label),
    h("span", bars),
    h("span.figure", figures.map((figure) => h("span", figure))),
  );

/** The features that move an explained score most. The rest are summed, so all add up. */
export function contributions({ features, rest }, most) {
  const moving = features
    .map(({ feature, contribution }) => [String(feature), Number(contribution)])
    .filter(([, value]) => value)
    .sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rows = moving.slice(0, most);
  const others = moving.slice(most).reduce((sum, [, value]) => sum + value, 0);
  if (moving.length > most) rows.push([`(${moving.length - most} more)`, others]);
  if (Number(rest)) rows.push(["(in neither)", Number(rest)]);
  if (!rows.length) return h("p.muted", "No feature adds to this score.");
  const scale = scaleOf(rows.map(([, value]) => value));
  return h("div.chart", rows.map(([label, value]) => row(label, bar(value, scale), score(value))));
}

/** Two series side by side, from rows of `[label, first, second]`. */
export function pairedBars(names, rows, format = score) {
  const scale = scaleOf(rows.flatMap(([, ...values]) => values));
  return [
    h("p.legend", h("span.first"), names[0], h("span.second"), names[1]),
    h(
      "div.chart.paired",
      rows.map(([label, first, second]) => {
        const bars = [bar(first, scale), bar(second, scale, "second")];
        return row(label, bars, format(first), format(second));
      }),
    ),
  ];
}

/** Ranked hits with their scores. `describe` gives a hit's title, and then what goes under it. */
export function ranking(hits, describe) {
  const scale = scaleOf(hits.map((hit) => hit.score));
  return h(
    "ol.hits",
    hits.map((hit) => {
      const [title, ...more] = describe(hit);
      const figure = h("span.score", h("span.figure", score(hit.score)), bar(hit.score, scale));
      return h("li", h("div.title", h("span", title), figure), more);
    }),
  );
}

export const direction = ({ larger_is_nearer, unit }) =>
  `${larger_is_nearer ? "larger" : "smaller"} is nearer${unit && `, in ${unit}`}`;

/** Says why a filter may pass less than was meant. */
export const filterWarnings = ({ absent_fields, mismatched_fields }) => [
  absent_fields.map((name) => h("p.warning", `No item has the field “${name}”.`)),
  mismatched_fields.map((name) => h("p.warning", `The field “${name}” holds another type.`)),
];
