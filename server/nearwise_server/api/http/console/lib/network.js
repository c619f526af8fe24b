// Draws a small graph.
import { h, svg } from "./dom.js";
import { shortened } from "./values.js";

const [WIDTH, HEIGHT, MARGIN_X, MARGIN_Y] = [760, 480, 64, 36];
const ROUNDS = 40;

/** The hops between all pairs, by Floyd-Warshall, with directions ignored. */
function hopsBetween(count, edges) {
  const hops = Array.from({ length: count }, () => Array(count).fill(count));
  for (const { from, to } of edges) hops[from][to] = hops[to][from] = 1;
  for (let via = 0; via < count; via++)
    for (const row of hops)
      for (let to = 0; to < count; to++) row[to] = Math.min(row[to], row[via] + hops[via][to]);
  return hops;
}

/** Minimises stress a pair at a time, with a step that shrinks. It has no randomness. */
function layOut(count, edges) {
  const hops = hopsBetween(count, edges);
  const points = hops.map((_, at) => [Math.cos(2.4 * at), Math.sin(2.4 * at)]);
  for (let round = 0; round < ROUNDS; round++) {
    const step = 100 * 0.0005 ** (round / ROUNDS);
    for (let a = 0; a < count; a++)
      for (let b = 0; b < a; b++) {
        const gap = [0, 1].map((axis) => points[a][axis] - points[b][axis]);
        const length = Math.hypot(...gap) || 1e-9;
        const pull = (Math.min(step / hops[a][b] ** 2, 1) * (length - hops[a][b])) / (2 * length);
        for (const axis of [0, 1]) {
          points[a][axis] -= pull * gap[axis];
          points[b][axis] += pull * gap[axis];
        }
      }
  }
  return points;
}

/** Turns the points' principal axis level, and stretches them over the picture. */
function fit(points) {
  const mean = (of) => points.reduce((sum, point) => sum + of(...point), 0) / points.length;
  const [cx, cy] = [mean((x) => x), mean((_, y) => y)];
  const covariance = mean((x, y) => (x - cx) * (y - cy));
  const angle = Math.atan2(2 * covariance, mean((x, y) => (x - cx) ** 2 - (y - cy) ** 2)) / 2;
  const spread = (values, size, margin) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const range = Math.max(high - low, 2);
    return values.map((at) => size / 2 + ((at - (low + high) / 2) / range) * (size - 2 * margin));
  };
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const xs = spread(points.map(([x, y]) => x * cos + y * sin), WIDTH, MARGIN_X);
  const ys = spread(points.map(([x, y]) => y * cos - x * sin), HEIGHT, MARGIN_Y);
  return xs.map((x, at) => [x, ys[at]]);
}

/** Nodes are `{label, href, role}`, and edges `{from, to, role}` by position. A role is a class. */
export function network(nodes, edges, isDirected) {
  const points = fit(layOut(nodes.length, edges));
  const arrow = svg(
    "marker",
    { id: "arrow", viewBox: "0 0 10 10", refX: 19, refY: 5, orient: "auto" },
    { markerUnits: "userSpaceOnUse", markerWidth: 10, markerHeight: 10 },
    svg("path", { d: "M0 0L10 5L0 10z" }),
  );
  const lines = edges.map(({ from, to, role }) => {
    const [[x1, y1], [x2, y2]] = [points[from], points[to]];
    return svg("line", { x1, y1, x2, y2, class: role, "marker-end": isDirected && "url(#arrow)" });
  });
  const dots = nodes.map(({ label, href, role }, at) =>
    svg(
      "a",
      { href, class: role, "aria-label": label },
      svg("title", label),
      svg("circle", { cx: points[at][0], cy: points[at][1], r: role === "end" ? 9 : 6 }),
      svg("text", { x: points[at][0], y: points[at][1] + 23 }, shortened(label, 18)),
    ),
  );
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group", "aria-label": "The graph" };
  return h("div.network", svg("svg", frame, arrow, lines, dots));
}
