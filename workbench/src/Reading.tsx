import { useEffect, useRef } from "preact/hooks";
import { ClaimView, FactView } from "./facts";
import { Link, Trouble, Waiting } from "./parts";
import { get } from "./server";
import { type Values, address, go, useLoad, useSetting } from "./state";
import type { DocumentText, Mark } from "./types";
import { count } from "./words";

type Span = [number, number];

const covers = ({ start, end }: Mark, [from, to]: Span) =>
  start !== null && start < to && from < end!;

/** A document's text, with its facts and rejected claims marked where they are stated. */
export function Reading({ values }: { values: Values }) {
  const { version } = useSetting();
  const { id, quote } = values;
  const at = Number(values.start) || 0;
  const { data, error } = useLoad(
    () => get<DocumentText>("documents/text", { id, at, quote }),
    [id, at, quote, version],
  );
  const sheet = useRef<HTMLDivElement>(null);
  useEffect(
    () => sheet.current?.querySelector(".focus")?.scrollIntoView({ block: "nearest" }),
    [data, values.end],
  );
  if (!data) return <div class="sheet">{error ? <Trouble error={error} /> : <Waiting />}</div>;

  // Offsets count characters, and JavaScript's strings count halves of some.
  const letters = Array.from(data.text);
  const end = data.start + letters.length;
  const quoted = quote
    ? data.marks.find((mark) => mark.start !== null && mark.claim?.quote?.startsWith(quote))
    : undefined;
  const focus: Span | undefined = quoted
    ? [quoted.start!, quoted.end!]
    : values.end
      ? [at, Number(values.end)]
      : undefined;
  const pages = new Map(data.pages.length > 1 ? data.pages : []);
  const bounds = [
    data.start,
    end,
    ...(focus ?? []),
    ...pages.keys(),
    ...data.marks.flatMap((mark) => [mark.start ?? end, mark.end ?? end]),
  ];
  const cuts = [...new Set(bounds)]
    .filter((cut) => data.start <= cut && cut <= end)
    .sort((one, other) => one - other);
  const here = (start: number | null, to?: number | null) =>
    address("document", { id, start, end: to });
  const beside = focus ? data.marks.filter((mark) => covers(mark, focus)) : data.marks;

  return (
    <div class="reading" ref={sheet}>
      <article class="paper">
        <p class="crumbs">
          <button class="plain" onClick={() => history.back()}>
            ← Back
          </button>{" "}
          <Link to={address("documents")}>Documents</Link>
        </p>
        <h1>{data.title}</h1>
        <p class="quiet key">
          <mark class="fact">{count(data.facts, "fact")}</mark>{" "}
          <mark class="claim">{count(data.rejected, "rejected claim")}</mark>
        </p>
        {data.start > 0 && (
          <p>
            <Link to={here(data.start - 1)}>Earlier text</Link>
          </p>
        )}
        <div class="text" dir="auto">
          {cuts.slice(1).map((to, number) => {
            const from = cuts[number]!;
            const own = data.marks.filter((mark) => covers(mark, [from, to]));
            const kinds = [
              own.some((mark) => mark.fact) && "fact",
              own.some((mark) => mark.claim) && "claim",
              focus && focus[0] <= from && to <= focus[1] && "focus",
            ].filter(Boolean);
            const text = letters.slice(from - data.start, to - data.start).join("");
            return (
              <>
                {pages.has(from) && <span class="page">Page {pages.get(from)}</span>}
                {kinds.length ? (
                  <mark
                    class={kinds.join(" ")}
                    onClick={() => own[0] && go(here(own[0].start, own[0].end))}
                  >
                    {text}
                  </mark>
                ) : (
                  text
                )}
              </>
            );
          })}
        </div>
        {end < data.length && (
          <p>
            <Link to={here(end)}>Further text</Link>
          </p>
        )}
      </article>
      <aside class="panel" aria-label="What it states" tabIndex={0}>
        <div class="split">
          <h2>{focus ? "Stated here" : "What it states"}</h2>
          {focus && <Link to={here(data.start)}>Show all</Link>}
        </div>
        <ul class="rows">
          {beside.map((mark) => (
            <li>
              {mark.fact ? (
                <FactView fact={mark.fact} quotes={0} />
              ) : (
                <ClaimView claim={mark.claim!} isQuoted={mark.start === null} />
              )}
              {!focus && mark.start !== null && (
                <Link to={here(mark.start, mark.end)} kind="source">
                  Show in the text
                </Link>
              )}
            </li>
          ))}
        </ul>
        {!beside.length && <p class="quiet">No fact was taken from this.</p>}
      </aside>
    </div>
  );
}
