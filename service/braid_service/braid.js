// @ts-check
/**
 * Braid in a page: lists and tracking, with a token from the site's own server.
 *
 *     import { connect } from "https://braid.example/braid.js";
 *     const braid = connect({ token: () => fetch("/braid-token").then((answer) => answer.text()) });
 *     const list = await braid.recommend({ placement: "home" });
 *     braid.track("click", list.items[0].id, { recommendation: list.id });
 */

/**
 * @typedef {object} Options
 * @property {string} [placement] A stored query to start from.
 * @property {number} [n]
 * @property {string} [model]
 * @property {string[]} [exclude]
 * @property {string[]} [tag]
 * @property {string[]} [not_tag]
 * @property {string[]} [where] Conditions on public attributes, such as `price<20`.
 * @property {string[]} [where_not]
 * @property {string[]} [boost] Such as `price<20:2`.
 * @property {string[]} [boost_tag] Such as `sale:2`.
 * @property {string[]} [pin] Such as `kettle:1`.
 * @property {string[]} [cap] Such as `brand:2`.
 * @property {string} [max_age] Such as `48h`.
 * @property {number} [diversity]
 * @property {boolean} [include_seen]
 * @property {boolean} [only_seen]
 * @property {string[]} [seen_type]
 * @property {string} [seen_within]
 * @property {boolean} [details] Add each item's tags and public attributes.
 * @property {boolean} [explain]
 * @property {string} [cursor] A former list's `next`.
 *
 * @typedef {"personal" | "similar" | "together" | "trending"} Kind
 * @typedef {Options & { kind?: Kind, item?: string | string[], window?: string }} Query
 * @typedef {{ item: string, type?: string, rating?: number }} HistoryEntry
 *
 * @typedef {object} Item
 * @property {string} id
 * @property {string | null} title
 * @property {number} score
 * @property {string[]} [tags]
 * @property {Record<string, string | number | boolean | string[]>} [attributes]
 * @property {{ item: string | null, title: string | null, source: string, share: number }[]} [because]
 *
 * @typedef {object} List
 * @property {string} id Pass it to `track` as `recommendation`.
 * @property {Item[]} items
 * @property {string | null} next
 * @property {string | null} placement
 * @property {string | null} variant
 */

/** A request that Braid refused. The message names the field and the cause. */
export class BraidError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.name = "BraidError";
    this.status = status;
  }
}

/**
 * Returns a client for the user whom the token names.
 *
 * @param {object} settings
 * @param {string | (() => string | Promise<string>)} settings.token A token, or a function that
 *   gets one. The function is called again when its token is refused, as when it has expired.
 * @param {string} [settings.url] Braid's address; by default, where this script came from.
 * @param {number} [settings.timeout] The milliseconds that a request may take.
 */
export function connect({ token, url = new URL(".", import.meta.url).href, timeout = 5000 }) {
  const root = url.replace(/\/$/, "");
  /** @type {Promise<{ bearer: string, user: string | undefined }> | undefined} */
  let currentToken;

  async function fetchToken() {
    const bearer = await (typeof token === "function" ? token() : token);
    return { bearer, user: userOf(bearer) };
  }

  function getToken() {
    currentToken ??= fetchToken().catch((error) => {
      currentToken = undefined;
      throw error;
    });
    return currentToken;
  }

  /**
   * Sends the request that `describe` gives for the token's user. One with a body is a POST.
   * @param {(user: string | undefined) => [path: string, body?: object]} describe
   * @returns {Promise<any>}
   */
  async function send(describe, mayRenew = typeof token === "function") {
    const asked = getToken();
    const { bearer, user } = await asked;
    const [path, body] = describe(user);
    const response = await fetch(root + path, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${bearer}`, "Content-Type": "application/json" },
      body: JSON.stringify(body),
      keepalive: path === "/events", // so that a click which leaves the page still arrives
      signal: AbortSignal.timeout(timeout),
    });
    if (response.ok) return response.json();

    if (response.status === 401 && mayRenew) {
      if (currentToken === asked) currentToken = undefined;
      return send(describe, false);
    }
    const problem = await response.json().catch(() => ({ detail: response.statusText }));
    throw new BraidError(response.status, problem.detail);
  }

  /** @param {string} path @param {object} [options] @returns {Promise<List>} */
  const getList = (path, options) => send((user) => [`${path}?${queryOf({ ...options, user })}`]);

  return {
    /**
     * @param {Options & { history?: HistoryEntry[], candidates?: string[] }} [options]
     * @returns {Promise<List>}
     */
    recommend: (options) => send((user) => ["/recommend", { ...options, user }]),
    /** @param {string} item @param {Options} [options] */
    similar: (item, options) => getList(`/similar/${encodeURIComponent(item)}`, options),
    /** @param {string | string[]} item A product, or a cart. @param {Options} [options] */
    together: (item, options) => getList("/together", { ...options, item }),
    /** @param {Options & { window?: string }} [options] */
    trending: (options) => getList("/trending", options),

    /**
     * Several rows in one request, with no item twice.
     * @param {Query[]} rows
     * @param {HistoryEntry[]} [history] Events that count for this request and are not stored.
     * @returns {Promise<List[]>}
     */
    page: async (rows, history) => (await send((user) => ["/page", { user, history, rows }])).rows,

    /**
     * Stores something that the user did.
     * @param {string} type Such as `click`, `view` or `cart`.
     * @param {string} item
     * @param {{ recommendation?: string, rating?: number }} [fields]
     * @returns {Promise<{ stored: number }>}
     */
    track: (type, item, fields) => send((user) => ["/events", { ...fields, user, item, type }]),

    /** Drops the token, so that the next request gets a new one. Call it at sign-in and sign-out. */
    reset() {
      currentToken = undefined;
    },
  };
}

/** @param {object} options */
function queryOf(options) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(options)) {
    for (const value of [values ?? []].flat()) query.append(name, value);
  }
  return query;
}

/** @param {string} token @returns {string | undefined} */
function userOf(token) {
  try {
    const claims = token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/");
    return JSON.parse(atob(claims)).sub;
  } catch {
    throw new BraidError(401, "token: this is not the `token` of an answer to POST /tokens");
  }
}
