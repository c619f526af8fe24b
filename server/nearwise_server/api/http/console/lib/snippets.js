// Writes a request as code. Every value is quoted, and the key is left to the environment.
import { key, urlOf } from "./api.js";

// Linux refuses a longer argument, if its characters take four bytes each.
const LONGEST_ARGUMENT = 30_000;
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function asCurl(request) {
  const body = JSON.stringify(request.body);
  return [
    `curl ${quoted(urlOf(request))}`,
    "-H 'Content-Type: application/json'",
    key.get() && '-H "Authorization: Bearer $NEARWISE_API_KEY"',
    body.length < LONGEST_ARGUMENT ? `-d ${quoted(body)}` : `-d @- <<'JSON'\n${body}\nJSON`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

const TAGS = new Map([
  ["$integer", "int"],
  ["$number", "float"],
  ["$date", "datetime.date.fromisoformat"],
  ["$timestamp", "datetime.datetime.fromisoformat"],
]);
const SMOOTHINGS = new Map([
  ["additive", "nw.Additive"],
  ["dirichlet", "nw.Dirichlet"],
  ["jelinek_mercer", "nw.JelinekMercer"],
]);

function literal(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  const members = Object.entries(value);
  const [name, only] = members.length === 1 ? members[0] : [];
  if (TAGS.has(name)) return `${TAGS.get(name)}(${literal(only)})`;
  return `{${members.map(([name, each]) => `${literal(name)}: ${literal(each)}`).join(", ")}}`;
}

function argument([name, value]) {
  if (!/^[a-z]\w*$/i.test(name)) return `**{${literal(name)}: ${literal(value)}}`;
  if (["item", "left", "right"].includes(name)) {
    if (Array.isArray(value?.set)) return `${name}=set(${literal(value.set)})`;
    if (Array.isArray(value?.vector)) return `${name}=${literal(value.vector)}`;
  }
  const method = name === "smoothing" && Object.keys(value ?? {}).find((it) => SMOOTHINGS.has(it));
  if (!method) return `${name}=${literal(value)}`;
  const { [method]: strength, ...others } = value;
  const given = [literal(strength), ...Object.entries(others).map(argument)];
  return `${name}=${SMOOTHINGS.get(method)}(${given.join(", ")})`;
}

export function asPython({ kind, name, method, body }) {
  const given = Object.entries(body).filter(([, value]) => value !== undefined);
  const owner = kind ? `client.${kind.slice(0, -1)}(${literal(name)})` : "client";
  const lines = given.map((each) => `\n    ${argument(each)},`).join("");
  const call = `${owner}.${method}(${lines}${lines && "\n"})`;
  const secret = key.get() && ', api_key=os.environ["NEARWISE_API_KEY"]';
  return [
    ...(call.includes("datetime.") ? ["import datetime"] : []),
    ...(secret ? ["import os"] : []),
    "import nearwise as nw\n",
    `client = nw.connect(${literal(`${location.hostname}:50051`)}${secret})`,
    `result = ${call}`,
  ].join("\n");
}
