import { useEffect, useRef } from "preact/hooks";
import { Drawing } from "./Drawing";
import { Finder } from "./Finder";
import { ClaimView, FactView, entityAddress } from "./facts";
import { Empty, Link, Pager, Tabs, Trouble, Waiting } from "./parts";
import { type Values, address, go, useLoad, useSetting } from "./state";
import type { Entity, Fact, Source } from "./types";
import { useVerdicts } from "./verdicts";
import { count, fileName, firstDate, relationWords, valueWords } from "./words";

const PAGE = 20;
const STATUSES = ["stated", "doubted", "confirmed", "disputed"];
const FIRST = { offset: 0, limit: 8 };

const entitiesIn = (source: Source) => async (text: string) =>
  (await source.entities(text)).items.map(({ id, name, type, aliases }) => ({
    id,
    name,
    note: [relationWords(type ?? ""), ...aliases.slice(0, 2)].filter(Boolean).join(" · "),
  }));

/** The address holds all that is shown, so the browser's Back works and any view can be linked. */
export function Explore({ values, footer }: { values: Values; footer?: string }) {
  const { source, version, isServed } = useSetting();
  const { entity, to, relation, status, at, document, tab = "facts" } = values;
  const window = { offset: Number(values.offset) || 0, limit: PAGE };
  const here = (more: Values) =>
    address("explore", { ...values, offset: undefined, fact: undefined, to: undefined, ...more });
  const how = { entity, relation, status, at, document, dated: tab === "timeline" || undefined };
  const turned = (own: boolean) => (own ? window : { offset: 0, limit: PAGE });
  const [factWindow, claimWindow] = [
    turned(Boolean(tab === "facts" || how.dated)),
    turned(tab === "rejected"),
  ];

  const card = useLoad(async () => (entity ? source.entity(entity) : undefined), [entity, version]);
  const facts = useLoad(() => source.facts(how, factWindow), [how, factWindow, version]);
  const claims = useLoad(
    () => source.rejected(entity, claimWindow),
    [entity, claimWindow, version],
  );
  const paths = useLoad(
    async () => (entity && to ? source.paths(entity, to) : undefined),
    [entity, to, version],
  );
  const fact = useLoad(
    async () => (entity && values.fact ? source.fact(entity, values.fact) : undefined),
    [entity, values.fact, version],
  );

  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    panel.current?.scrollTo(0, 0);
    if (panel.current && panel.current.getBoundingClientRect().top < 0)
      panel.current.scrollIntoView();
  }, [JSON.stringify(values)]);

  const listed = facts.data?.items ?? [];
  const shown = to
    ? (paths.data?.flat() ?? [])
    : tab === "rejected"
      ? []
      : [
          ...(fact.data && !listed.some((one) => one.id === fact.data?.id) ? [fact.data] : []),
          ...listed,
        ];
  const distinct = [...new Map(shown.map((one) => [one.id, one])).values()];
  const isFiltered = Boolean(relation || status || at || document);
  const turn = (offset: number) => go(here({ offset: String(offset) }));
  const tabs: [string, string, number?][] = [
    ["facts", "Facts", how.dated ? undefined : facts.data?.total],
    ["timeline", "Timeline"],
    ["sources", "Sources"],
    ["rejected", "Rejected", claims.data?.total],
  ];

  if (
    isServed &&
    !entity &&
    !isFiltered &&
    tab === "facts" &&
    facts.data?.total === 0 &&
    claims.data?.total === 0 &&
    !facts.isLoading
  )
    return (
      <Empty title="There is nothing to explore yet">
        <p>Add documents, and their facts appear here.</p>
        <Link to={address("documents")} kind="button main">
          Add documents
        </Link>
      </Empty>
    );

  return (
    <div class="explore">
      <div class="toolbar">
        <Finder
          label="Search entities"
          find={entitiesIn(source)}
          choose={(id) => go(entityAddress(id))}
        />
        <select
          aria-label="Relation"
          value={relation ?? ""}
          onChange={(event) => go(here({ relation: event.currentTarget.value }))}
        >
          <option value="">Any relation</option>
          {Object.entries({ ...(relation && { [relation]: 0 }), ...facts.data?.relations }).map(
            ([type, number]) => (
              <option key={type} value={type}>
                {relationWords(type)} ({number.toLocaleString("en")})
              </option>
            ),
          )}
        </select>
        <select
          aria-label="Status"
          value={status ?? ""}
          onChange={(event) => go(here({ status: event.currentTarget.value }))}
        >
          <option value="">Any status</option>
          {STATUSES.map((one) => (
            <option key={one}>{one}</option>
          ))}
        </select>
        <input
          key={at}
          class="date"
          aria-label="On a date"
          placeholder="On a date: 2023-06"
          defaultValue={at}
          onChange={(event) => go(here({ at: event.currentTarget.value.trim() }))}
        />
        {document ? (
          <span class="badge">in {fileName(document)}</span>
        ) : (
          <Finder
            label="In a document"
            choose={(id) => go(here({ document: id }))}
            find={async (q) =>
              (await source.documents({ q }, FIRST)).items.map(({ id, title }) => ({
                id,
                name: title,
              }))
            }
          />
        )}
        {isFiltered && (
          <Link to={address("explore", { entity, tab: values.tab })}>Clear filters</Link>
        )}
      </div>
      <Drawing
        facts={distinct}
        claims={tab === "rejected" && !to ? claims.data?.items : []}
        chosen={[card.data?.id, to, values.fact]}
      />
      <section
        ref={panel}
        class="panel"
        aria-label="Details"
        aria-busy={facts.isLoading}
        tabIndex={0}
      >
        {entity && (
          <p class="crumbs">
            <button class="plain" onClick={() => history.back()}>
              ← Back
            </button>{" "}
            <Link to={address("explore")}>Overview</Link>
          </p>
        )}
        {values.fact ? (
          <OneFact fact={fact.isLoading ? undefined : fact.data} error={fact.error} />
        ) : to ? (
          <Paths found={paths.isLoading ? undefined : paths.data} error={paths.error} />
        ) : (
          <>
            {entity ? (
              card.data && <Heading entity={card.data} />
            ) : (
              <>
                <h1>Overview</h1>
                <p class="quiet">
                  The facts among the entities that documents name most. Choose one, or search.
                </p>
              </>
            )}
            {entity && card.data && (
              <Finder
                label="Find a path to…"
                find={entitiesIn(source)}
                choose={(id) => go(address("explore", { entity, to: id }))}
              />
            )}
            <Trouble error={card.error ?? facts.error} />
            <Tabs label="Details" tabs={tabs} current={tab} to={(one) => here({ tab: one })} />
            {tab === "sources" ? (
              <Sources
                entity={entity}
                window={window}
                turn={turn}
                only={(id) => here({ tab: undefined, document: id })}
              />
            ) : tab === "rejected" ? (
              <>
                <ul class="rows">
                  {claims.data?.items.map((claim) => (
                    <li>
                      <ClaimView claim={claim} />
                    </li>
                  ))}
                </ul>
                {claims.data?.total === 0 && <p class="quiet">No claim was rejected.</p>}
                <Pager
                  offset={window.offset}
                  size={PAGE}
                  total={claims.data?.total ?? 0}
                  turn={turn}
                />
              </>
            ) : (
              <>
                {!relation && facts.data && facts.data.total > PAGE && (
                  <p class="chips">
                    {Object.entries(facts.data.relations)
                      .slice(0, 12)
                      .map(([type, number]) => (
                        <Link key={type} to={here({ relation: type })}>
                          {relationWords(type)}{" "}
                          <span class="count">{number.toLocaleString("en")}</span>
                        </Link>
                      ))}
                  </p>
                )}
                <ul class={how.dated ? "rows timeline" : "rows"}>
                  {listed.map((one) => (
                    <li key={one.id}>
                      {how.dated && <time>{firstDate(one)}</time>}
                      <FactView fact={one} quotes={1} />
                    </li>
                  ))}
                </ul>
                {facts.isLoading ? (
                  <Waiting />
                ) : (
                  facts.data?.total === 0 && (
                    <p class="quiet">There are no {how.dated ? "dated" : "such"} facts.</p>
                  )
                )}
                <Pager
                  offset={window.offset}
                  size={PAGE}
                  total={facts.data?.total ?? 0}
                  turn={turn}
                />
              </>
            )}
          </>
        )}
        {footer && <p class="quiet holds">{footer}</p>}
      </section>
    </div>
  );
}

function Heading({ entity }: { entity: Entity }) {
  return (
    <>
      <h1>{entity.name}</h1>
      <p class="quiet">
        {relationWords(entity.type ?? "untyped")} · named in {count(entity.chunks, "passage")}
      </p>
      {entity.aliases.length > 0 && <p>Also called {entity.aliases.join(", ")}</p>}
      {Object.entries(entity.properties).map(([key, value]) => (
        <p key={key}>
          <span class="quiet">{relationWords(key)}:</span> {valueWords(value)}
        </p>
      ))}
    </>
  );
}

function OneFact({ fact, error }: { fact?: Fact; error?: Error }) {
  const { judge, banner, isBusy, settled } = useVerdicts();
  const { mayChange } = useSetting();
  return (
    <>
      <h1>Evidence</h1>
      {banner}
      {!settled.length && <Trouble error={error} />}
      {fact && <FactView fact={fact} quotes={50} />}
      {fact && mayChange && (
        <p class="actions">
          <button disabled={isBusy} onClick={() => judge({ fact }, true)}>
            Accept
          </button>
          <button disabled={isBusy} onClick={() => judge({ fact }, true, { reverse: true })}>
            Reverse
          </button>
          <button disabled={isBusy} class="danger" onClick={() => judge({ fact }, false)}>
            Reject
          </button>
        </p>
      )}
    </>
  );
}

function Paths({ found, error }: { found?: Fact[][]; error?: Error }) {
  return (
    <>
      <h1>Shortest paths</h1>
      {error ? (
        <Trouble error={error} />
      ) : !found ? (
        <Waiting />
      ) : (
        !found.length && <p>No chain of up to four facts joins them.</p>
      )}
      {found?.map((path, at) => (
        <>
          <h2>Path {at + 1}</h2>
          <ol class="rows">
            {path.map((fact) => (
              <li>
                <FactView fact={fact} quotes={1} />
              </li>
            ))}
          </ol>
        </>
      ))}
    </>
  );
}

function Sources({
  entity,
  window,
  turn,
  only,
}: {
  entity?: string;
  window: { offset: number; limit: number };
  turn: (offset: number) => void;
  only: (id: string) => string;
}) {
  const { source, isServed, version } = useSetting();
  const { data } = useLoad(() => source.documents({ entity }, window), [entity, window, version]);
  return (
    <>
      <ul class="rows">
        {data?.items.map(({ id, title }) => (
          <li key={id} class="split">
            {isServed ? (
              <Link to={address("document", { id })}>{title}</Link>
            ) : (
              <span>{title}</span>
            )}
            <Link to={only(id)} kind="source" label={`Facts from ${title}`}>
              Its facts
            </Link>
          </li>
        ))}
      </ul>
      <Pager offset={window.offset} size={window.limit} total={data?.total ?? 0} turn={turn} />
    </>
  );
}
