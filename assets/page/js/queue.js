// Gradio's queue, in which everything that needs a model waits its turn.

import { Refusal } from "./messages.js";
import { randomHex, send, UNREACHABLE } from "./server.js";
import { state } from "./state.js";

const QUEUED = { write: 0, learn: 1 };

export function queuePlace(ahead) {
  return ahead ? `Number ${ahead + 1} in the queue` : "Next in the queue";
}

/**
 * Wait in the queue, and yield the task's messages. `{ ahead }` counts those who are served first.
 * Aborting closes the stream, which stops the work, just as closing the tab does.
 */
export async function* queued(task, request, signal) {
  const session = randomHex();
  const body = {
    fn_index: QUEUED[task],
    data: [JSON.stringify(request)],
    session_hash: session,
    simple_format: true,
  };
  // Never aborted: a request that has joined is withdrawn only by closing its stream.
  const joined = await send("gradio_api/queue/join", { body });
  if (joined.status === 503) {
    throw new Refusal(`the queue is full, with ${state.setup.mostWaiting} waiting; try again soon`);
  }
  if (!joined.ok) throw new Refusal("the server could not take that request");
  const stream = await send(`gradio_api/queue/data?session_hash=${session}`);
  for await (const event of events(stream, signal)) {
    if (event.msg === "estimation") yield { ahead: event.rank };
    if (event.msg === "process_starts") yield { progress: 0 };
    if (event.success === false) throw new Refusal("something went wrong on the server; try again");
    if (event.msg === "process_completed") return;
    for (const message of event.msg === "process_generating" ? JSON.parse(event.output.data) : []) {
      if (message.error) throw new Refusal(message.error, message.option);
      yield message;
    }
  }
  if (!signal.aborted) throw new Refusal(UNREACHABLE);
}

async function* events(response, signal) {
  const reader = response.body.pipeThrough(new TextDecoderStream(), { signal }).getReader();
  let rest = "";
  while (!signal.aborted) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) return;
    const parts = (rest + value).split("\n\n");
    rest = parts.pop();
    for (const part of parts) yield JSON.parse(part.slice("data: ".length));
  }
}
