import MiniSearch from "minisearch";
import type { Claim, Entity, Fact, Page, Sifting, Source, Window } from "./types";
import { firstDate } from "./words";

/** What `kg view` puts in its file. */
export interface Embedded {
  title: string;
  start: string | null;
  totals: { entities: number; edges: number; rejected: number };
  entities: Entity[];
  facts: Fact[];
  rejected: Claim[];
}

const LETTERS: Record<string, string> = {
  ø: "o",
  æ: "ae",
  œ: "oe",
  ß: "ss",
  ł: "l",
  đ: "d",
  ı: "i",
};

const plain = (text: string) =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/./gu, (letter) => LETTERS[letter] ?? letter);

const page = <T>(all: T[], { offset, limit }: Window): Page<T> => ({
  items: all.slice(offset, offset + limit),
  total: all.length,
});

function need<T>(found: T | undefined): Promise<T> {
  return found
    ? Promise.resolve(found)
    : Promise.reject(new Error("This file does not hold that. Search for it."));
}

function holdsAt(fact: Fact, day: string): boolean {
  const notAfter = (one: string, other: string) => one.slice(0, other.length) <= other;
  if (!fact.periods.length) return notAfter(firstDate(fact), day);
  return fact.periods.some(
    ({ from, to }) => notAfter(from ?? "", day) && (!to || notAfter(day, to)),
  );
}

function keeps(fact: Fact, { entity, document, status, at, dated }: Sifting): boolean {
  return (
    (!entity || fact.source === entity || fact.target === entity) &&
    (!document || fact.evidence.some((quote) => quote.document === document)) &&
    (!status || fact.status === status || (status === "disputed" && fact.disputed)) &&
    (!at || holdsAt(fact, at)) &&
    (!dated || Boolean(firstDate(fact)))
  );
}

function shortest(facts: Fact[], source: string, target: string): Fact[][] {
  const ways = new Map<string, Fact[]>([[source, []]]);
  for (let length = 0; length < 4 && !ways.has(target); length++) {
    for (const fact of facts) {
      for (const [from, to] of [
        [fact.source, fact.target],
        [fact.target, fact.source],
      ] as const) {
        const way = ways.get(from);
        if (way?.length === length && !ways.has(to)) ways.set(to, [...way, fact]);
      }
    }
  }
  const found = ways.get(target);
  return found?.length ? [found] : [];
}

export function embedded(data: Embedded): Source {
  const byId = new Map(data.entities.map((entity) => [entity.id, entity]));
  const names = new MiniSearch<Entity>({
    fields: ["name", "aliases"],
    processTerm: plain,
    searchOptions: { prefix: true, fuzzy: 0.2, combineWith: "AND", boost: { name: 3 } },
  });
  names.addAll(data.entities);
  return {
    entities(text) {
      const hits = names.search(text).map((hit) => byId.get(hit.id as string)!);
      const exact = data.entities.filter((entity) => plain(entity.name) === plain(text));
      const holding = data.entities.filter((entity) => plain(entity.name).includes(plain(text)));
      return Promise.resolve(
        page([...new Set([...exact, ...hits, ...holding])], { offset: 0, limit: 8 }),
      );
    },
    entity: (id) => need(byId.get(id)),
    fact: (_, id) => need(data.facts.find((fact) => fact.id === id)),
    facts(how, window) {
      const kept = data.facts.filter((fact) => keeps(fact, how));
      if (how.dated) kept.sort((one, other) => firstDate(one).localeCompare(firstDate(other)));
      const relations: Record<string, number> = Object.create(null) as Record<string, number>;
      for (const { type } of kept) relations[type] = (relations[type] ?? 0) + 1;
      const own = kept.filter((fact) => !how.relation || fact.type === how.relation);
      return Promise.resolve({ ...page(own, window), relations });
    },
    rejected(entity, window) {
      const own = data.rejected.filter(
        (claim) => !entity || [claim.source_id, claim.target_id].includes(entity),
      );
      return Promise.resolve(page(own, window));
    },
    documents({ q, entity }, window) {
      const quotes = data.facts
        .filter((fact) => keeps(fact, { entity }))
        .flatMap((fact) => fact.evidence);
      const ids = [...new Set(quotes.map((quote) => quote.document))].filter((id) =>
        plain(id).includes(plain(q ?? "")),
      );
      return Promise.resolve(
        page(
          ids.sort().map((id) => ({ id, title: id })),
          window,
        ),
      );
    },
    paths: (source, target) => Promise.resolve(shortest(data.facts, source, target)),
  };
}
