// Requests to the service. The admin key lives as long as the browser tab does.

const KEY = "braid-admin-key";
// A proxy may serve Braid under a prefix.
const ROOT = new URL("..", import.meta.url);
// Activating a snapshot may take a minute, while every worker loads it.
const TIMEOUT_SECONDS = 75;

export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get isRefusal() {
    return this.status === 401 || this.status === 403;
  }

  /** Whether the service, a proxy before it or its database is away, so that waiting may help. */
  get isOutage() {
    return !this.status || this.status > 500;
  }
}

export const hasKey = () => KEY in sessionStorage;
export const rememberKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

/** A template tag that escapes each value, so that an id may hold any character. */
export const url = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const get = (path, timeout) => request("GET", path, undefined, timeout);
export const post = (path, body) => request("POST", path, body);
export const remove = (path) => request("DELETE", path);

// These leave JSON as text, for a document in which the order of the keys matters.
export const getText = (path) => send("GET", path).then((answer) => answer.text().catch(noAnswer));
export const putText = (path, text) => send("PUT", path, text);

let underWay = new AbortController();

/** Makes all the requests that are waiting for an answer fail now. */
export function abandonRequests() {
  underWay.abort();
  underWay = new AbortController();
}

async function request(method, path, body, timeout) {
  const response = await send(method, path, JSON.stringify(body), timeout);
  return response.json().catch(noAnswer);
}

async function send(method, path, body, timeout = TIMEOUT_SECONDS) {
  // This header keeps the console's lists out of the statistics.
  const headers = { "Braid-Preview": "true" };
  if (body) headers["Content-Type"] = "application/json";
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  const signal = AbortSignal.any([underWay.signal, AbortSignal.timeout(timeout * 1000)]);
  // A browser would hold a request back while an equal one, which it might cache, is under way.
  const options = { method, headers, signal, cache: "no-store", body };

  const response = await fetch(new URL(path, ROOT), options).catch(noAnswer);
  if (response.ok) return response;

  // A proxy's error page is not JSON.
  const { detail } = await response.json().catch(() => ({}));
  throw new Problem(detail ?? `The service answered ${response.status}.`, response.status);
}

function noAnswer() {
  throw new Problem("The service does not answer.");
}
