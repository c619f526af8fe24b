import type { ClientDuplexStream } from "@grpc/grpc-js";

import type { MultiplexRequest } from "./build/types/nearwise/v1/MultiplexRequest";
import type { MultiplexResponse__Output } from "./build/types/nearwise/v1/MultiplexResponse";
import type { TaggedCall } from "./build/types/nearwise/v1/TaggedCall";
import type { TaggedReply__Output } from "./build/types/nearwise/v1/TaggedReply";

type Waiter = { resolve: (reply: TaggedReply__Output) => void; reject: (error: Error) => void };

/** Makes calls of one reply each on one stream. Those made in one turn of the loop go together. */
export class Multiplexer {
  private lastTag = 0;
  private unsent: TaggedCall[] = [];
  private waiting = new Map<number, Waiter>();

  constructor(private stream: ClientDuplexStream<MultiplexRequest, MultiplexResponse__Output>) {
    stream.on("data", ({ replies }: MultiplexResponse__Output) => {
      for (const reply of replies) {
        this.waiting.get(reply.tag)?.resolve(reply);
        this.waiting.delete(reply.tag);
      }
    });
    stream.on("error", (error) => this.waiting.forEach(({ reject }) => reject(error)));
  }

  /** Resolves with the call's reply, which may be a failure. */
  call(call: TaggedCall): Promise<TaggedReply__Output> {
    const tag = ++this.lastTag;
    if (this.unsent.push({ ...call, tag }) === 1) {
      setImmediate(() => this.stream.write({ calls: this.unsent.splice(0) }));
    }
    return new Promise((resolve, reject) => this.waiting.set(tag, { resolve, reject }));
  }

  close(): void {
    this.stream.end();
  }
}
