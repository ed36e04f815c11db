// Numbers and times in words. What is undefined is a dash, never 0.

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : format(value || 0).replace("-", "−"));
};

const significant = formatter({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });

export const count = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = formatter({ style: "percent", minimumFractionDigits: 1 });
export const wholePercent = formatter({ style: "percent" });
export const tickPercent = formatter({ style: "percent", maximumFractionDigits: 3 });

const isExtreme = (value) => value && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e12);

export function number(value) {
  if (isExtreme(value)) return scientific(value);
  return value === 0 || Math.abs(value) >= 1000 ? count(value) : significant(value);
}

const short = formatter({ notation: "compact", maximumSignificantDigits: 5 });
export const tick = (value) => (isExtreme(value) ? scientific(value) : short(value));
export const rough = (value) => (isExtreme(value) ? scientific(value) : compact(value));
export const signed = (value) => (value > 0 ? "+" : "") + number(value);
export const rate = (value) =>
  value >= 10 ? compact(Math.round(value)) : compact(+value.toFixed(1));
export const plural = (size, noun) => `${count(size)} ${noun}${size === 1 ? "" : "s"}`;
export const words = (key) => key.replaceAll("_", " ");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

const UNITS = [
  ["days", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];

export function duration(seconds) {
  if (seconds == null) return "–";
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? UNITS.at(-1);
  return `${compact(+(seconds / size).toPrecision(2))} ${unit}`;
}

const today = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const earlier = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function moment(seconds) {
  if (!seconds) return "–";
  const date = new Date(seconds * 1000);
  return (date.toDateString() === new Date().toDateString() ? today : earlier).format(date);
}
