// Numbers and times as the console shows them.

const AGES = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];

export const count = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const decimal = (value) => value?.toFixed(3) ?? "–";
export const percent = (value) => `${Math.round(value * 100)}%`;
export const rate = (value) => `${(value * 100).toFixed(1)}%`;
export const money = (value) =>
  value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** The service's messages are clauses. One that starts with a field's name keeps its case. */
export function sentence(text) {
  const start = /^(the|there|this|a|an|no|job|snapshot) /.test(text) ? capital(text) : text;
  return /[.?!]$/.test(start) ? start : `${start}.`;
}

export const brief = (value) =>
  String(typeof value === "number" && value % 1 ? Number(value.toPrecision(3)) : value);

export const change = (value) =>
  value.toLocaleString("en", {
    style: "percent",
    signDisplay: "exceptZero",
    minimumFractionDigits: 1,
  });

export const duration = (seconds) =>
  seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;

export const size = (bytes) =>
  bytes < 1e6 ? `${count(Math.ceil(bytes / 1e3))} kB` : `${count(Math.round(bytes / 1e6))} MB`;

// Times are shown in UTC, as they are stored. A plain date is midnight there.
export const date = (time) =>
  new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });

export function moment(time) {
  const clock = new Date(time).toLocaleTimeString("en-GB", { timeStyle: "short", timeZone: "UTC" });
  return clock === "00:00" ? date(time) : `${date(time)}, ${clock} UTC`;
}

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, length] = AGES.find(([, length]) => seconds >= length) ?? [];
  return unit ? `${counted(Math.floor(seconds / length), unit)} ago` : "just now";
}
