// Calls Nearwise from TypeScript. In this folder: `npm install`, then `npm start`.
import * as grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

import type { ProtoGrpcType as Connections } from "./build/types/connection_service";
import type { CompareResponse__Output } from "./build/types/nearwise/v1/CompareResponse";
import type { DistancesResponse__Output } from "./build/types/nearwise/v1/DistancesResponse";
import type { MatrixResponse__Output } from "./build/types/nearwise/v1/MatrixResponse";
import type { Measure } from "./build/types/nearwise/v1/Measure";
import type { SearchResponse__Output } from "./build/types/nearwise/v1/SearchResponse";
import { Multiplexer } from "./multiplexer";

const definition = loadSync(
  // It imports the other services that this example calls.
  "nearwise/v1/connection_service.proto",
  // A Number is exact only up to 2^53, so 64-bit integers travel as strings.
  { includeDirs: ["../../../proto"], longs: String, enums: String, defaults: true, oneofs: true },
);
const { v1 } = (grpc.loadPackageDefinition(definition) as unknown as Connections).nearwise;

const address = process.env.NEARWISE_SERVER ?? "localhost:50051";
const credentials = grpc.credentials.createInsecure();
const collections = new v1.CollectionService(address, credentials);
const searches = new v1.SearchService(address, credentials);
const comparisons = new v1.CompareService(address, credentials);
const graphs = new v1.GraphService(address, credentials);

const headers = new grpc.Metadata();
if (process.env.NEARWISE_API_KEY) {
  headers.set("authorization", `Bearer ${process.env.NEARWISE_API_KEY}`);
}

/** Turns a call that takes a callback into a promise. */
function call<Reply>(start: (done: grpc.requestCallback<Reply>) => void): Promise<Reply> {
  return new Promise((resolve, reject) =>
    start((error, reply) => (error ? reject(error) : resolve(reply!))),
  );
}

async function findDuplicates(): Promise<void> {
  const collection = "typescript-notes";
  await call((done) =>
    collections.createCollection(
      { collection, measure: { name: "MEASURE_NAME_JACCARD" }, replace: true },
      headers,
      done,
    ),
  );
  const ids = { integers: ["9007199254740993", "9007199254740995", "7"] };
  const items = { texts: ["the quick brown fox", "quick brown fox", "a lazy dog"] };
  await call((done) => collections.upsert({ collection, ids, items }, headers, done));

  const query = { collection, id: { integer: ids.integers[0] }, options: { threshold: 0.5 } };
  const { hits } = await call<SearchResponse__Output>((done) =>
    searches.search(query, headers, done),
  );
  for (const hit of hits) {
    console.log(`duplicate of ${query.id.integer}: ${hit.id?.integer} at ${hit.score}`);
  }
}

async function compare(name: Measure["name"], left: number[], right: number[]) {
  const operand = (values: number[]) => ({ items: { plain: [{ vector: { values } }] } });
  const request = { left: operand(left), right: operand(right), measure: { name } };
  const reply = await call<CompareResponse__Output>((done) =>
    comparisons.compare(request, headers, done),
  );
  return { score: reply.scores[0], unit: reply.computed?.unit };
}

async function compareDistributions(): Promise<void> {
  const kl = await compare("MEASURE_NAME_KL", [0.75, 0.25], [0.5, 0.5]);
  console.log(`kl: ${kl.score.toFixed(5)} ${kl.unit}`);
  const apart = await compare("MEASURE_NAME_KL", [1, 0], [0, 1]);
  console.log("kl where the right side has a zero:", apart.score === Infinity && "infinite");
  const zero = await compare("MEASURE_NAME_COSINE", [0, 0], [1, 2]);
  console.log("cosine of a zero vector:", Number.isNaN(zero.score) && "undefined");
}

async function measureRoads(): Promise<void> {
  const graph = "typescript-roads";
  const edges = {
    sources: { strings: ["A", "B", "C"] },
    targets: { strings: ["B", "C", "D"] },
    weights: [2, 2, 2],
  };
  await call((done) => graphs.createGraph({ graph, edges, replace: true }, headers, done));
  const fromA = (target: string) =>
    call<DistancesResponse__Output>((done) =>
      graphs.distances(
        { graph, sources: { strings: ["A"] }, targets: { strings: [target] } },
        headers,
        done,
      ),
    );
  console.log(`distance from A to D: ${(await fromA("D")).distances[0]}`);
  await fromA("Z").catch((error: grpc.ServiceError) => {
    if (error.code !== grpc.status.NOT_FOUND) throw error;
    console.log(`unknown node: ${error.metadata.get("nearwise-reason")}`);
  });
}

/** The 8 MB of scores arrive in parts, so the default message limit of 4 MiB is enough. */
async function streamMatrix(): Promise<void> {
  const plain = Array.from({ length: 1000 }, (_, member) => ({ set: { integers: [member] } }));
  const parts: AsyncIterable<MatrixResponse__Output> = comparisons.matrix(
    { rows: { items: { plain } }, measure: { name: "MEASURE_NAME_JACCARD" } },
    headers,
  );
  let count = 0;
  let total = 0;
  for await (const { scores } of parts) {
    count += scores.length;
    total += scores.reduce((sum, score) => sum + score, 0);
  }
  console.log(`matrix: ${count} scores that total ${total}`);
}

/** Each promise stands for one of a backend's own requests. They share one stream. */
async function searchFromManyCallers(): Promise<void> {
  const shared = new Multiplexer(new v1.ConnectionService(address, credentials).multiplex(headers));
  const replies = await Promise.all(
    Array.from({ length: 100 }, (_, caller) =>
      shared.call({
        search: { collection: caller ? "typescript-notes" : "absent", item: { text: "lazy dog" } },
      }),
    ),
  );
  shared.close();
  const hits = replies.flatMap((reply) => reply.search?.hits ?? []).length;
  const reasons = replies.flatMap((reply) => reply.failure?.reason ?? []);
  console.log(`100 calls on one stream: ${hits} hits, and one ${reasons}`);
}

findDuplicates()
  .then(compareDistributions)
  .then(measureRoads)
  .then(streamMatrix)
  .then(searchFromManyCallers);
