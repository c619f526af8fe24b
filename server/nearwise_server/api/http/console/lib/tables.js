// Reads a file as a table that the API takes.
import { readJson } from "./values.js";

const LARGEST_MIB = 16;
// A column takes the first type that all its cells fit. A leading zero marks a code, not a number.
const TYPES = [
  [/^[-+]?(?!0\d)(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?$/i, Number],
  [/^(true|false)$/i, (cell) => cell.toLowerCase() === "true"],
  [/^\d{4}-\d\d-\d\d$/, ($date) => ({ $date })],
  [/^\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.+Z-]*$/, ($timestamp) => ({ $timestamp })],
];

/** Splits text as RFC 4180 does, and passes over blank lines. */
function split(text, separator) {
  const plain = `[^"${separator}\\r\\n][^${separator}\\r\\n]*`;
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|(${plain})?)(${separator}|\\r?\\n|$)`, "y");
  const rows = [];
  for (let row = []; row.length || cell.lastIndex < text.length; ) {
    const match = cell.exec(text);
    if (!match) throw new Error(`row ${rows.length + 1} has a misplaced quotation mark`);
    const [whole, quoted, bare = "", end] = match;
    if (row.length || whole !== end || end === separator) row.push(quoted?.replaceAll('""', '"') ?? bare);
    if (end === separator) continue;
    if (row.length) rows.push(row);
    row = [];
  }
  return rows;
}

function typed(cells) {
  const fits = ([pattern]) => cells.every((cell) => !cell || pattern.test(cell));
  const [, convert] = TYPES.find(fits) ?? [null, String];
  return cells.map((cell) => (cell ? convert(cell) : null));
}

function columnsOf([names, ...rows]) {
  if (!rows.length) throw new Error("it has no rows");
  if (new Set(names).size < names.length) throw new Error("two columns have the same name");
  const odd = rows.findIndex((row) => row.length !== names.length);
  if (odd >= 0) throw new Error(`row ${odd + 2} does not have the header's ${names.length} cells`);
  return Object.fromEntries(names.map((name, at) => [name, typed(rows.map((row) => row[at]))]));
}

const jsonLines = (text) =>
  text.split("\n").flatMap((line, at) => (line.trim() ? [readJson(line, `line ${at + 1}`)] : []));

const READERS = new Map([
  [".csv", (text) => columnsOf(split(text, ","))],
  [".tsv", (text) => columnsOf(split(text, "\t"))],
  [".json", (text) => readJson(text, "it") ?? []],
  [".jsonl", jsonLines],
]);
export const EXTENSIONS = [...READERS.keys()].join(", ");

export async function readTable(file) {
  try {
    const read = READERS.get(file.name.toLowerCase().match(/\.\w+$/)?.[0]);
    if (!read) throw new Error(`the console reads ${EXTENSIONS}; use \`nearwise drift\``);
    if (file.size > LARGEST_MIB * 2 ** 20)
      throw new Error(`it is over ${LARGEST_MIB} MiB; use \`nearwise drift\``);
    return read(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
  } catch (error) {
    throw new Error(`Cannot read ${file.name}: ${error.message}`);
  }
}
