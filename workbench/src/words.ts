import type { Fact, Period } from "./types";

const UNSHOWN = ["valid_from", "valid_to", "cue", "category"];

export const count = (number: number, thing: string, things = `${thing}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? thing : things}`;

export const relationWords = (type: string) => type.replaceAll("_", " ").toLowerCase();

export const fileName = (document: string) => document.split(/[/\\]/).pop() || document;

export const valueWords = (value: unknown): string =>
  typeof value === "string"
    ? value
    : typeof value === "number" && value > 9999
      ? value.toLocaleString("en")
      : JSON.stringify(value);

export function periodWords({ from, to, ended, inferred }: Period): string {
  const span = from && to ? `${from} to ${to}` : from ? `since ${from}` : to ? `until ${to}` : "";
  return [span, ended && !to && "now ended", inferred && "(end inferred)"]
    .filter(Boolean)
    .join(" ");
}

export function firstDate(fact: Fact): string {
  const { date } = fact.properties;
  return typeof date === "string" && /^\d{4}/.test(date)
    ? date
    : (fact.periods[0]?.from ?? fact.periods[0]?.to ?? "");
}

/** A fact's periods and values. Where sources disagree, each one's value is given. */
export function details(fact: Fact): string[] {
  const values = Object.entries(fact.properties).filter(([key]) => !UNSHOWN.includes(key));
  const periods = fact.periods.filter(({ from, to }) => to || from !== fact.properties.date);
  return [
    ...periods.map(periodWords),
    ...values.map(([key, value]) => {
      const given = Object.hasOwn(fact.disagreements, key) ? fact.disagreements[key]! : [value];
      return `${relationWords(key)}: ${given.map(valueWords).join(" or ")}`;
    }),
  ];
}
