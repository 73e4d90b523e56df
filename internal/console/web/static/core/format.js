// How numbers and times are written. Clock times are local; event times are UTC, as jobs' are.

export const nothing = "–";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const timeOfDay = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const dateAndTime = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

const rounded = (n) => whole.format(Number(n.toFixed(Math.abs(n) < 100 ? 1 : 0)));
const orNothing = (format) => (value) => (value == null ? nothing : format(value));

export const count = orNothing(whole.format);
export const compact = orNothing((n) => short.format(Math.round(n * 10) / 10));
export const percent = orNothing((share) => `${Math.round(share * 100)}%`);
export const clock = orNothing(timeOfDay.format);
export const moment = orNothing(dateAndTime.format);

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const bytes = orNothing((n) => {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  return `${rounded(n / 1024 ** power)} ${units[power]}`;
});

const timeUnits = [["d", 86_400_000], ["h", 3_600_000], ["min", 60_000], ["s", 1000]];
const unitOf = (millis) => timeUnits.find(([, size]) => Math.abs(millis) >= size) ?? ["ms", 1];

export const duration = orNothing((millis) => {
  const [unit, size] = unitOf(millis);
  return `${rounded(millis / size)} ${unit}`;
});

export function ago(millis) {
  const [unit, size] = unitOf(Date.now() - millis);
  return Date.now() - millis < 1000 ? "just now" : `${Math.floor((Date.now() - millis) / size)} ${unit} ago`;
}

export const watermark = orNothing((millis) => {
  const date = new Date(millis);
  if (Number.isNaN(date.getTime())) return millis > 0 ? "end of input" : nothing;
  return date.toISOString().replace("T", " ").slice(0, -5);
});

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
