// Calls the JSON API. A call is `{method}`, with the `kind` and `name` of any resource it is on.

const REMEMBERED_REQUESTS = 40;

/** The key lasts as long as the tab. */
export const key = {
  get: () => sessionStorage.getItem("key") ?? "",
  set: (value) => sessionStorage.setItem("key", value),
};

/** This screen's latest request of each sort, by label, oldest first. */
export const requests = new Map();

export function urlOf({ kind, name, method }) {
  const resource = kind ? `${kind}/${encodeURIComponent(name)}/` : "";
  return new URL(`v1/${resource}${method}`, document.baseURI).href;
}

function remember(target, body) {
  const label = [target.method, target.name, body.measure].filter(Boolean).join(" · ");
  requests.delete(label);
  requests.set(label, { ...target, body });
  if (requests.size > REMEMBERED_REQUESTS) requests.delete(requests.keys().next().value);
}

async function send(target, body, signal, accept) {
  remember(target, body);
  const headers = new Headers({ "Content-Type": "application/json", Accept: accept });
  if (key.get()) headers.set("Authorization", `Bearer ${key.get()}`);
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  const response = await fetch(urlOf(target), request).catch(() => {
    throw new Error("The server does not answer. Is it running?");
  });
  if (response.ok) return response;
  if (response.status === 401 && !signal.aborted) dispatchEvent(new Event("unauthenticated"));
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error?.message ?? `The server answered ${response.status}.`);
}

export async function call(target, body, signal) {
  return (await send(target, body, signal, "application/json")).json();
}

/** Reads the first rows of a streamed answer, and cancels the rest. */
export async function firstRows(target, body, count, signal) {
  const response = await send(target, body, signal, "application/x-ndjson");
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const rows = [];
  for (let unfinished = ""; rows.length < count; ) {
    const { done, value } = await reader.read();
    if (done) break;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.slice(0, count - rows.length)) {
      const row = JSON.parse(line);
      if (row.error) throw new Error(row.error.message);
      rows.push(row);
    }
  }
  await reader.cancel();
  return rows;
}
