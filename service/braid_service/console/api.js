// Requests to the service. The admin key lives as long as the browser tab does.

const KEY = "braid-admin-key";
// A proxy may serve Braid under a prefix.
const ROOT = new URL("..", import.meta.url);

export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const hasKey = () => KEY in sessionStorage;
export const rememberKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

/** A template tag that escapes each value, so that an id may hold any character. */
export const url = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const get = (path) => request("GET", path);
export const post = (path, body) => request("POST", path, body);
export const remove = (path) => request("DELETE", path);

async function request(method, path, body) {
  const headers = {};
  if (body) headers["Content-Type"] = "application/json";
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  const options = { method, headers, body: JSON.stringify(body) };
  const response = await fetch(new URL(path, ROOT), options).catch(() => {
    throw new Problem("The service does not answer. Is it still running?");
  });
  // A proxy's error page is not JSON.
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw new Problem(answer.detail ?? `The service answered ${response.status}.`, response.status);
}
