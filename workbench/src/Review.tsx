import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ClaimView, FactView, entityAddress } from "./facts";
import { Empty, Link, Pager, Tabs, Trouble, Waiting } from "./parts";
import { get } from "./server";
import { type Values, address, go, useLoad, useSetting } from "./state";
import type { Page, Pair, Source, Window } from "./types";
import { type Subject, useVerdicts } from "./verdicts";

const PAGE = 10;
const QUEUES = {
  doubted: {
    name: "Doubted",
    about: "A rule suspects these facts. They are in the graph, marked as doubted.",
    yes: "Accept",
    no: "Reject",
  },
  disputed: {
    name: "Disputed",
    about: "The sources disagree about these facts.",
    yes: "Accept",
    no: "Reject",
  },
  rejected: {
    name: "Rejected",
    about: "A rule kept these claims out of the graph.",
    yes: "Accept",
    no: "Keep out",
  },
  merges: {
    name: "Duplicates",
    about: "These names may stand for one thing.",
    yes: "Merge",
    no: "Keep apart",
  },
};
type Queue = keyof typeof QUEUES;

async function listed(source: Source, queue: Queue, window: Window): Promise<Page<Subject>> {
  if (queue === "rejected") {
    const { items, total } = await source.rejected(undefined, window);
    return { items: items.map((claim) => ({ claim })), total };
  }
  const { items, total } = await source.facts({ status: queue }, window);
  return { items: items.map((fact) => ({ fact })), total };
}

export function Review({ values }: { values: Values }) {
  const { source, version, mayChange } = useSetting();
  const queue = (Object.keys(QUEUES).find((one) => one === values.queue) ?? "doubted") as Queue;
  const offset = Number(values.offset) || 0;
  const { judge, undo, banner, isBusy, settled } = useVerdicts();
  const [cursor, setCursor] = useState(0);
  const list = useRef<HTMLUListElement>(null);
  const isPairs = queue === "merges";

  const totals = useLoad(
    () =>
      Promise.all(
        (["doubted", "disputed", "rejected"] as const).map((one) =>
          listed(source, one, { offset: 0, limit: 0 }),
        ),
      ),
    [version],
  );
  // Looking for duplicates reads every name, so it is done once and not after each verdict.
  const pairs = useLoad(
    async () => (isPairs ? get<Page<Pair>>("merges", { limit: 500 }) : undefined),
    [isPairs],
  );
  const others = useLoad(
    async () => (isPairs ? undefined : listed(source, queue, { offset, limit: PAGE })),
    [queue, offset, version],
  );
  const open = pairs.data?.items
    .filter((pair) => !settled.some((one) => "pair" in one && one.pair === pair))
    .map((pair) => ({ pair }));
  const { isLoading, error } = isPairs ? pairs : others;
  const page = isPairs
    ? open && { items: open.slice(offset, offset + PAGE), total: open.length }
    : others.data;
  const items = page?.items ?? [];
  const at = Math.max(0, Math.min(cursor, items.length - 1));
  const isReady = mayChange && !isBusy && !isLoading;
  const turn = (to: number) => go(address("review", { queue, offset: to || undefined }));

  useEffect(() => setCursor(0), [queue, offset]);
  useEffect(() => {
    if (cursor) list.current?.children[at]?.scrollIntoView({ block: "nearest" });
  }, [at]);
  useEffect(() => {
    if (!isLoading && offset && page && !items.length) turn(Math.max(0, offset - PAGE));
  });
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const keys: Record<string, (() => unknown) | undefined> = {
        j: () => setCursor(Math.min(items.length - 1, at + 1)),
        k: () => setCursor(Math.max(0, at - 1)),
        a: () => isReady && !event.repeat && items[at] && judge(items[at], true),
        r: () => isReady && !event.repeat && items[at] && judge(items[at], false),
        u: () => isReady && undo(),
        o: () => list.current?.children[at]?.querySelector<HTMLElement>("a.source")?.click(),
      };
      keys[event.key.toLowerCase()]?.();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });

  const { about, yes, no } = QUEUES[queue];
  const tabs = Object.entries(QUEUES).map(([one, { name }], number): [string, string, number?] => [
    one,
    name,
    one === "merges" ? open?.length : totals.data?.[number]?.total,
  ]);
  return (
    <div class="sheet review">
      <h1>Review</h1>
      <Tabs
        label="Queues"
        tabs={tabs}
        current={queue}
        to={(one) => address("review", { queue: one })}
      />
      <div class="split">
        <p class="quiet">{about}</p>
        {mayChange && (
          <p class="quiet keys">
            <kbd>J</kbd> <kbd>K</kbd> move <kbd>A</kbd> {yes.toLowerCase()} <kbd>R</kbd>{" "}
            {no.toLowerCase()} <kbd>U</kbd> undo <kbd>O</kbd> open
          </p>
        )}
      </div>
      <div class="sticky">{banner}</div>
      <Trouble error={error} />
      {!page && !error && (
        <Waiting>
          {isPairs ? "Comparing all names. On a large graph this takes a minute." : "Loading…"}
        </Waiting>
      )}
      {page?.total === 0 && !isLoading && (
        <Empty title="Nothing waits here">
          <p>Whatever needs your word appears in these queues as documents are built.</p>
        </Empty>
      )}
      <ul class="queue" ref={list} aria-busy={isBusy || isLoading}>
        {items.map((subject, number) => (
          <li
            class="card"
            aria-current={number === at}
            onClick={() => setCursor(number)}
            onFocusIn={() => setCursor(number)}
          >
            {"fact" in subject ? (
              <FactView fact={subject.fact} quotes={3} />
            ) : "claim" in subject ? (
              <ClaimView claim={subject.claim} />
            ) : (
              <PairView pair={subject.pair} />
            )}
            {mayChange && (
              <p class="actions">
                <button aria-disabled={!isReady} onClick={() => isReady && judge(subject, true)}>
                  {yes}
                </button>
                {"fact" in subject && (
                  <button
                    aria-disabled={!isReady}
                    onClick={() => isReady && judge(subject, true, { reverse: true })}
                  >
                    Reverse
                  </button>
                )}
                <button
                  aria-disabled={!isReady}
                  class="danger"
                  onClick={() => isReady && judge(subject, false)}
                >
                  {no}
                </button>
              </p>
            )}
          </li>
        ))}
      </ul>
      <Pager offset={offset} size={PAGE} total={page?.total ?? 0} turn={turn} />
    </div>
  );
}

function PairView({ pair }: { pair: Pair }) {
  return (
    <>
      <div class="pair">
        {[pair.entity, pair.into].map((entity) => (
          <Side key={entity} entity={entity} />
        ))}
      </div>
      <p class="reason doubted">{pair.reason}</p>
    </>
  );
}

function Side({ entity }: { entity: string }) {
  const { source } = useSetting();
  const { data } = useLoad(() => source.facts({ entity }, { offset: 0, limit: 2 }), [entity]);
  return (
    <div>
      <h2>
        <Link to={entityAddress(entity)}>{entity}</Link>
      </h2>
      {data?.items.map((fact) => (
        <FactView key={fact.id} fact={fact} quotes={1} />
      ))}
    </div>
  );
}
