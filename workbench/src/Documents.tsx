import { useState } from "preact/hooks";
import { Uploads } from "./Jobs";
import { Link, Pager, Trouble } from "./parts";
import { get, query, send } from "./server";
import { type Values, address, go, useAction, useLoad, useSetting } from "./state";
import type { DocumentCard, Overview, Page } from "./types";
import { count } from "./words";

const PAGE = 25;
const FORMATS = { csv: "CSV", jsonl: "JSON Lines", graphml: "GraphML" };

async function download(format: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send("GET", `export?format=${format}`)).blob());
  link.download = `graph.${format}`;
  link.click();
  URL.revokeObjectURL(link.href);
}

export function Documents({
  values,
  overview: { counts },
}: {
  values: Values;
  overview: Overview;
}) {
  const { mayChange, version, changed } = useSetting();
  const [q, setQ] = useState("");
  const [doomed, setDoomed] = useState<string>();
  const [run, error] = useAction();
  const offset = Number(values.offset) || 0;
  const listed = useLoad(
    () => get<Page<DocumentCard>>("documents", { q, offset, limit: PAGE }),
    [q, offset, version],
  );
  const remove = (id: string) =>
    run(() => send("DELETE", `documents?${query({ id })}`).then(changed));
  return (
    <div class="sheet">
      <h1>{counts.documents ? "Documents" : "Start with your documents"}</h1>
      {counts.documents ? (
        <p class="quiet">
          {count(counts.documents, "document")} · {count(counts.entities, "entity", "entities")} ·{" "}
          {count(counts.edges, "fact")}
        </p>
      ) : (
        <ol class="steps">
          <li>
            <b>Add files</b> A model reads them for facts.
          </li>
          <li>
            <b>Ask and explore</b> Each fact opens at its sentence.
          </li>
          <li>
            <b>Review</b> Settle what is doubted or disputed.
          </li>
        </ol>
      )}
      {mayChange ? (
        <Uploads />
      ) : (
        <p class="quiet">This server is read-only, so nothing can be added here.</p>
      )}
      <Trouble error={error ?? listed.error} />
      {counts.documents > 0 && (
        <>
          <div class="split bar">
            <input
              type="search"
              aria-label="Filter documents"
              placeholder="Filter documents"
              value={q}
              onInput={(event) => {
                setQ(event.currentTarget.value);
                if (offset) go(address("documents"));
              }}
            />
            <span class="actions">
              <span class="quiet">Export</span>
              {Object.entries(FORMATS).map(([format, name]) => (
                <button key={format} onClick={() => run(() => download(format))}>
                  {name}
                </button>
              ))}
            </span>
          </div>
          <ul class="rows card">
            {listed.data?.items.map(({ id, title, facts, rejected, failures }) => (
              <li key={id} class="split">
                <div>
                  <Link to={address("document", { id })}>{title}</Link>
                  <p class="quiet">
                    {count(facts, "fact")}
                    {rejected > 0 && ` · ${rejected.toLocaleString("en")} rejected`}
                  </p>
                  {failures.map((reason) => (
                    <p key={reason} class="trouble">
                      Part of it was not read. {reason}
                    </p>
                  ))}
                </div>
                {mayChange &&
                  (doomed === id ? (
                    <span class="actions">
                      <button class="danger" onClick={() => remove(id)}>
                        Remove it and its facts
                      </button>
                      <button onClick={() => setDoomed(undefined)}>Keep</button>
                    </span>
                  ) : (
                    <span class="actions">
                      <button
                        class="plain"
                        aria-label={`Remove ${title}`}
                        onClick={() => setDoomed(id)}
                      >
                        Remove
                      </button>
                    </span>
                  ))}
              </li>
            ))}
            {listed.data?.total === 0 && <li class="quiet">No document has that in its name.</li>}
          </ul>
          <Pager
            offset={offset}
            size={PAGE}
            total={listed.data?.total ?? 0}
            turn={(to) => go(address("documents", { offset: to }))}
          />
        </>
      )}
    </div>
  );
}
