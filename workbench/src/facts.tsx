import { Link } from "./parts";
import { address, useSetting } from "./state";
import type { Claim, Evidence, Fact, Place } from "./types";
import { count, details, fileName, relationWords } from "./words";

const CONTEXT = 100;

export const entityAddress = (entity: string) => address("explore", { entity });
export const factAddress = (fact: Fact) =>
  address("explore", { entity: fact.source, fact: fact.id });
export const placeAddress = ({ document, start, end }: Place) =>
  address("document", { id: document, start, end });

export function SourceLink({ place, title }: { place: Place; title?: string }) {
  const name = `${title || fileName(place.document)}${place.page ? `, page ${place.page}` : ""}`;
  return useSetting().isServed ? (
    <Link to={placeAddress(place)} kind="source">
      {name}
    </Link>
  ) : (
    <span class="source" title={place.document}>
      {name}
    </span>
  );
}

export function Quote({
  quote,
  isDenial,
  isBrief,
}: {
  quote: Evidence;
  isDenial?: boolean;
  isBrief?: boolean;
}) {
  if (!quote.text) return null;
  const { context_before: before, context_after: after } = quote;
  return (
    <figure class={isDenial ? "denial" : undefined}>
      {isDenial && <b>Denied{quote.by ? ` by ${quote.by}` : ""}</b>}
      <blockquote class={isBrief ? "brief" : undefined}>
        {isBrief ? (
          quote.text
        ) : (
          <>
            {before.length >= CONTEXT ? before.replace(/^\S{0,20}/, "…") : before}
            <mark>{quote.text}</mark>
            {after.length >= CONTEXT ? after.replace(/\S{0,20}$/, "…") : after}
          </>
        )}
      </blockquote>
      <figcaption>
        <SourceLink place={quote} />
        {!quote.grounded && " (the sentence was not located)"}
      </figcaption>
    </figure>
  );
}

export function Statement({ fact }: { fact: Fact }) {
  return (
    <p class="statement">
      <Link to={entityAddress(fact.source)}>{fact.source_name}</Link>{" "}
      <Link to={factAddress(fact)} kind="relation">
        {relationWords(fact.type)}
      </Link>{" "}
      <Link to={entityAddress(fact.target)}>{fact.target_name}</Link>{" "}
      {fact.status !== "stated" && <span class={`badge ${fact.status}`}>{fact.status}</span>}{" "}
      {fact.disputed && <span class="badge disputed">disputed</span>}
    </p>
  );
}

/** `quotes` is how many to show. With one, it is shown without its surroundings. */
export function FactView({ fact, quotes }: { fact: Fact; quotes: number }) {
  const shown = fact.evidence.slice(0, quotes);
  const further = fact.sources - new Set(shown.map((quote) => quote.document)).size;
  return (
    <>
      <Statement fact={fact} />
      {details(fact).length > 0 && <p class="quiet">{details(fact).join(" · ")}</p>}
      {fact.status_reason && <p class={`reason ${fact.status}`}>{fact.status_reason}</p>}
      {shown.map((quote) => (
        <Quote quote={quote} isBrief={quotes === 1} />
      ))}
      {quotes > 0 && further > 0 && (
        <p class="quiet">Also in {count(further, "other document")}.</p>
      )}
      {fact.denials.slice(0, quotes).map((quote) => (
        <Quote quote={quote} isDenial isBrief={quotes === 1} />
      ))}
    </>
  );
}

export function ClaimView({ claim, isQuoted = true }: { claim: Claim; isQuoted?: boolean }) {
  const end = (name: string, id: string | null) =>
    id ? <Link to={entityAddress(id)}>{name}</Link> : <b>{name}</b>;
  const where = address("document", { id: claim.document, quote: claim.quote?.slice(0, 200) });
  const { isServed } = useSetting();
  return (
    <>
      <p class="statement">
        {end(claim.source, claim.source_id)}{" "}
        <span class="relation">{relationWords(claim.type ?? "")}</span>{" "}
        {end(claim.target, claim.target_id)} <span class="badge rejected">rejected</span>
      </p>
      <p class="reason rejected">
        {claim.reason}{" "}
        <span class="quiet">
          ({claim.rule ? `rule ${claim.rule}, ` : ""}
          {claim.code})
        </span>
      </p>
      {isQuoted && (
        <figure>
          {claim.quote && <blockquote>{claim.quote}</blockquote>}
          <figcaption>
            {isServed ? (
              <Link to={where} kind="source">
                {fileName(claim.document)}
              </Link>
            ) : (
              fileName(claim.document)
            )}
          </figcaption>
        </figure>
      )}
    </>
  );
}
