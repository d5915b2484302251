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
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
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

export const date = (time) =>
  new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric" });

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const [unit, length] = AGES.find(([, length]) => seconds >= length) ?? [];
  return unit ? `${counted(Math.floor(seconds / length), unit)} ago` : "just now";
}
