// One call of each kind through the generated types. It prints what the test compares.
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

declare const process: { argv: string[] };

const [baseUrl, key] = process.argv.slice(2);
const connect = (credential: string) =>
  createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${credential}` } });
const braid = connect(key);
const user = "typescript";

const placed = await braid.PUT("/admin/placements/{name}", {
  params: { path: { name: user } },
  body: { n: 2, tag: ["stars"] },
});
const issued = await braid.POST("/tokens", { body: { user, ttl: "1h" } });
const list = await connect(issued.data!.token).GET("/recommend/{user}", {
  params: { path: { user }, query: { placement: user, not_tag: ["boats", "bread"] } },
});
const item = list.data!.items[0].id;
const stored = await braid.POST("/events", {
  body: [{ user, item, type: "purchase", value: 9.5, recommendation: list.data!.id }],
});
const page = await braid.POST("/page", { body: { user, rows: [{ n: 1 }, { kind: "similar", item }] } });
const predicted = await braid.GET("/predict", { params: { query: { user, item } } });
const stats = await braid.GET("/admin/stats", { params: { query: { placement: user } } });
const missing = await braid.GET("/items/{id}", { params: { path: { id: "no/such" } } });
const deleted = await braid.DELETE("/users/{id}", { params: { path: { id: user } } });

let cursor: string | undefined;
const readers: string[] = [];
do {
  const { data } = await braid.GET("/users", { params: { query: { q: "bread-fan", n: 5, cursor } } });
  readers.push(...data!.users.map((one) => one.id));
  cursor = data!.next ?? undefined;
} while (cursor);

console.log(
  JSON.stringify({
    placement: placed.data!.name === user,
    subjects: list.data!.items.map((one) => one.id.split("-")[0]),
    stored: stored.data!.stored,
    rows: page.data!.rows.map((row) => row.items.length),
    predicted: predicted.data!.item === item,
    value: stats.data!.stats[0].value,
    error: missing.error!.status,
    deleted: deleted.data!.deleted,
    readers: readers.length,
  }),
);
