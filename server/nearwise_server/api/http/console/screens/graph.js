// Draws a node's neighbourhood, and a shortest path from it.
import { address } from "../lib/address.js";
import { call, firstRows } from "../lib/api.js";
import { ranking } from "../lib/charts.js";
import { h } from "../lib/dom.js";
import { network } from "../lib/network.js";
import { card, field, heading, input, liveForm, notice, select } from "../lib/parts.js";
import { counted, readId, score } from "../lib/values.js";

// The server reads a whole graph to export it, so a larger one offers no nodes to start from.
const MOST_EDGES_SAMPLED = 200_000;
// Of a longer path, so many nodes are drawn at each end.
const PATH_END = 12;

export const graphFacts = (info) => [
  counted(info.node_count, "node"),
  counted(info.edge_count, "edge"),
  info.directed ? "directed" : "undirected",
];

/** `hops` is the matrix of the nodes `near`, in which 1 marks an edge. */
function drawing(info, near, hops, path, linkTo) {
  const isCut = path.length > 2 * PATH_END;
  const route = isCut ? [...path.slice(0, PATH_END), ...path.slice(-PATH_END)] : path;
  const ids = [...new Set([...near, ...route])];
  const edges = hops.flatMap((row, from) =>
    row.flatMap((count, to) => (count === 1 && (info.directed || from < to) ? [{ from, to }] : [])),
  );
  for (let at = 1; at < route.length; at++) {
    const role = isCut && at === PATH_END ? "route skipped" : "route";
    edges.push({ from: ids.indexOf(route[at - 1]), to: ids.indexOf(route[at]), role });
  }
  const roleOf = (id) => (id === near[0] || id === route.at(-1) ? "end" : route.includes(id) && "route");
  const nodes = ids.map((id) => ({ label: id, href: linkTo(id), role: roleOf(id) }));
  return network(nodes, edges, info.directed);
}

async function results(info, values, signal) {
  const target = (method) => ({ kind: "graphs", name: info.name, method });
  const node = (id) => readId(id, info.node_type);
  const linkTo = (source) => address("graphs", info.name, { ...values, source });
  const link = (id) => h("a.id", { href: linkTo(id) }, String(id));
  if (!info.node_count) return notice("It has no nodes yet.");
  if (!values.source) {
    const isSmall = info.edge_count <= MOST_EDGES_SAMPLED;
    const edges = isSmall ? await firstRows(target("export"), {}, 12, signal) : [];
    const some = [...new Set(edges.flatMap((edge) => [edge.source, edge.target]))];
    return notice("Name a node to see its neighbourhood.", h("p.links", some.map(link)));
  }
  const from = { source: node(values.source), hops: values.by === "hops" };
  const { hits } = await call(target("nearest"), { ...from, k: Number(values.k) }, signal);
  const source = String(from.source.$integer ?? from.source);
  const near = [source, ...hits.map(({ id }) => String(id))];
  const hops = await call(target("matrix"), { sources: near.map(node), hops: true }, signal);
  const path =
    values.target && (await call(target("path"), { ...from, target: node(values.target) }, signal));
  const route = path ? path.nodes.map(String) : [];
  const summary = route.length && `length ${score(path.length)} · ${counted(route.length - 1, "hop")}`;
  const picture = drawing(info, near, hops.value, route, linkTo);
  const list = hits.length ? ranking(hits, ({ id }) => [link(id)]) : notice("No edge leads from it.");
  return h(
    "div.split",
    summary
      ? card("Shortest path", summary, picture, h("ol.path", route.map((id) => h("li", link(id)))))
      : card("Neighbourhood", "choose a node to move there", path && h("p.warning", "No path leads there."), picture),
    card("Nearest nodes", `by ${values.by}`, h("div.scrolls", list)),
  );
}

export async function graph(screen) {
  const { kind, name, signal } = screen;
  const info = await call({ kind, name, method: "info" }, {}, signal);
  const fields = [
    field("From", input("source", { placeholder: "A node" }), "wide"),
    field("To", input("target", { placeholder: "Another node, for a path" }), "wide"),
    field("Distance", select("by", [["weight", "Weight"], ["hops", "Hops"]])),
    field("Neighbours", select("k", ["5", "10", "20", "40"])),
  ];
  return [
    heading(name, ...graphFacts(info)),
    liveForm(screen, { by: "weight", k: "20" }, fields, (values, latest) => results(info, values, latest)),
  ];
}
