// Calls to the server, and what this browser remembers.

import { element } from "./dom.js";
import { Refusal } from "./messages.js";

export const UNREACHABLE = "the server cannot be reached; check that Ritornello is still running";

export function randomHex() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** What this browser remembers. Where storage is forbidden, it lasts until the page is closed. */
export const memory = {
  get(name) {
    try {
      return JSON.parse(localStorage.getItem(`ritornello-${name}`));
    } catch {
      return null;
    }
  },
  set(name, value) {
    try {
      localStorage.setItem(`ritornello-${name}`, JSON.stringify(value));
    } catch {}
  },
};

// The secret that names this browser's workspace. On the user's own machine a cookie carries it
// from one port to another, and the link that the app opens brings it back if it has been cleared.
function workspaceKey() {
  const local = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);
  const cookie = document.cookie.match(/ritornello-key=(\w+)/)?.[1];
  const known = [memory.get("key"), ...(local ? [cookie, location.hash.slice(1)] : [])];
  const key = known.find((text) => /^[0-9a-f]{32}$/.test(text)) ?? randomHex();
  memory.set("key", key);
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is asynchronous
  if (local) document.cookie = `ritornello-key=${key}; max-age=34560000; samesite=strict`;
  history.replaceState(null, "", location.pathname + location.search);
  return key;
}

const key = workspaceKey();

export async function send(url, { method, body } = {}) {
  const asJson = body !== undefined && !(body instanceof Blob);
  try {
    return await fetch(url, {
      method: method ?? (body === undefined ? "GET" : "POST"),
      headers: { "x-ritornello-key": key, ...(asJson && { "content-type": "application/json" }) },
      body: asJson ? JSON.stringify(body) : body,
    });
  } catch {
    throw new Refusal(UNREACHABLE);
  }
}

export async function call(path, { query, ...how } = {}) {
  const response = await send(`workspace/${path}?${new URLSearchParams(query)}`, how);
  if (response.ok) return response;
  if (response.status === 413) throw new Refusal("that file is too large");
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(error ?? "something went wrong on the server; your takes are safe");
}

export async function ask(path, how) {
  return (await call(path, how)).json();
}

export async function download(path, how, name) {
  const response = await call(path, how);
  const given = response.headers.get("content-disposition").split("''")[1];
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: name ?? decodeURIComponent(given) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
