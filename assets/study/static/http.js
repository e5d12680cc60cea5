/** The server understood the request and will not do it, so sending it again is of no use. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

const BUSY = [408, 429];

/** Paths are relative to /study/. A `body` that is not a form is sent as JSON. */
export async function request(path, { method = "GET", secret = "", body, signal } = {}) {
  const response = await fetch(new URL(`../${path}`, import.meta.url), {
    method,
    signal,
    headers: secret ? { authorization: `Bearer ${secret}` } : {},
    body: body instanceof FormData ? body : JSON.stringify(body),
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error ?? `The server answered ${response.status}.`;
  const lasting = response.status < 500 && !BUSY.includes(response.status);
  // A 404 that is not ours comes from a proxy whose server is starting.
  throw lasting && (error || response.status !== 404)
    ? new Refusal(response.status, message)
    : new Error(message);
}
