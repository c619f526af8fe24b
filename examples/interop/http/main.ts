// Calls Nearwise over HTTP, with types generated from the server's OpenAPI document.
import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import type { paths } from "./build/nearwise.js";

const key = process.env.NEARWISE_API_KEY;
const client = createClient<paths>({
  baseUrl: process.env.NEARWISE_URL ?? "http://localhost:8080",
  headers: key ? { Authorization: `Bearer ${key}` } : {},
});
const params = { path: { name: "http/baskets" } };

// An id beyond 2^53 is written with a tag, and comes back as a string.
await client.POST("/v1/create_collection", {
  body: {
    name: params.path.name,
    measure: "jaccard",
    replace: true,
    ids: [{ $integer: "9007199254740993" }, { $integer: "9007199254740995" }],
    items: [{ set: ["tea", "milk", "jam"] }, { set: ["tea", "milk", "jam", "rye"] }],
    metadata: [{ sold: { $date: "2024-05-01" } }, { sold: { $date: "2024-06-01" } }],
  },
});
const found = await client.POST("/v1/collections/{name}/search", {
  params,
  body: { id: "9007199254740993", k: 3, where: { sold: { gte: "2024-06-01" } } },
});
assert.deepEqual(found.data?.hits, [{ id: "9007199254740995", score: 0.75 }]);

const scores = await client.POST("/v1/compare_many", {
  body: { lefts: [{ a: 1 }, {}], rights: [{ b: 1 }, {}], measure: "kl", smoothing: "none" },
});
assert.deepEqual(scores.data?.value.map(Number), [Infinity, NaN]);

await client.POST("/v1/create_graph", {
  body: { name: "http/roads", replace: true, edges: [["a", "b", 2], ["b", "c", 4], ["a", "c", 9]] },
});
const path = await client.POST("/v1/graphs/{name}/path", {
  params: { path: { name: "http/roads" } },
  body: { source: "a", target: "c" },
});
assert.deepEqual(path.data, { nodes: ["a", "b", "c"], length: 6 });

const scan = await client.GET("/v1/collections/{name}/scan", { params, parseAs: "text" });
assert.equal(scan.data?.trim().split("\n").length, 2);

const refused = await client.POST("/v1/collections/{name}/search", {
  params,
  // @ts-expect-error: the generated types know that k is a number.
  body: { item: "tea", k: "three" },
});
assert.equal(refused.response.status, 400);
assert.equal(refused.error?.error.field, "k");
