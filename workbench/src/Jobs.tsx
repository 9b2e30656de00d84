import { useEffect, useState } from "preact/hooks";
import { Link, Trouble, Waiting } from "./parts";
import { get, post, send } from "./server";
import { address, useAction, useLoad, useSetting } from "./state";
import type { Cost, Job, Page, Setback } from "./types";
import { count, fileName } from "./words";

const POLL = 600;
const STATES = {
  ready: "Ready",
  queued: "Waiting",
  running: "Building",
  stopped: "Stopped",
  failed: "Not all built",
  done: "Built",
};

const isActive = (job: Job) => job.state === "queued" || job.state === "running";

/** Takes files, and shows each upload from its cost to its end. */
export function Uploads() {
  const { changed } = useSetting();
  const [tick, setTick] = useState(0);
  const [isOver, setOver] = useState(false);
  const [run, error, isBusy] = useAction();
  const jobs = useLoad(() => get<Page<Job>>("jobs"), [tick]);
  const refresh = () => setTick((now) => now + 1);
  const listed = jobs.data?.items ?? [];

  useEffect(() => {
    if (jobs.isLoading || !listed.some(isActive)) return;
    const timer = setTimeout(refresh, POLL);
    return () => clearTimeout(timer);
  }, [jobs.data, jobs.isLoading]);
  const ended = listed
    .filter((job) => job.state !== "ready" && !isActive(job))
    .map((job) => `${job.id} ${job.state}`)
    .join();
  useEffect(() => {
    if (ended && tick) changed();
  }, [ended]);

  const upload = (files?: FileList | null) => {
    const form = new FormData();
    for (const file of files ?? []) form.append("files", file);
    if (form.has("files")) run(() => post("documents", form).then(refresh));
  };
  return (
    <>
      <label
        class={isOver ? "drop over" : "drop"}
        onDragLeave={() => setOver(false)}
        onDragOver={(event) => {
          event.preventDefault();
          setOver(true);
        }}
        onDrop={(event) => {
          event.preventDefault();
          setOver(false);
          upload(event.dataTransfer?.files);
        }}
      >
        <input
          type="file"
          multiple
          onChange={({ currentTarget: box }) => {
            upload(box.files);
            box.value = "";
          }}
        />
        <b>{isBusy ? "Uploading…" : "Drop files here, or choose them"}</b>
        <span class="quiet">
          PDF, Word, e-mail, spreadsheets, web pages, text and more. You see the cost before
          anything is spent.
        </span>
      </label>
      <Trouble error={error ?? jobs.error} />
      {listed.map((job) => (
        <JobCard key={job.id} job={job} refresh={refresh} />
      ))}
    </>
  );
}

function JobCard({ job, refresh }: { job: Job; refresh: () => void }) {
  const [run, error, isBusy] = useAction();
  const mayStart = !isActive(job) && job.state !== "done";
  const cost = useLoad(
    async () => (mayStart ? get<Cost>(`jobs/${job.id}/estimate`) : undefined),
    [job.state],
  );
  const act = (method: string, step: string) => () =>
    run(() => send(method, `jobs/${job.id}${step}`).then(refresh));
  const more = job.files.length - 3;
  return (
    <article class="card job">
      <div class="split">
        <h2>
          {job.files.slice(0, 3).join(", ")}
          {more > 0 && ` and ${count(more, "other file")}`}
        </h2>
        <span class={`badge ${job.state}`} role="status">
          {STATES[job.state]}
        </span>
      </div>
      {mayStart &&
        (cost.isLoading ? (
          <Waiting>Reading the files…</Waiting>
        ) : (
          cost.data && <p>{costWords(cost.data)}</p>
        ))}
      {isActive(job) && (
        <p class="progress">
          <progress aria-label="Passages read" max={job.chunks || 1} value={job.chunks_done} />
          {job.chunks_done.toLocaleString("en")} of {count(job.chunks, "passage")}
        </p>
      )}
      {job.state === "done" && (
        <p>
          {count(job.facts, "fact")} added. <Link to={address("ask")}>Ask a question</Link> or{" "}
          <Link to={address("explore")}>explore them</Link>.
        </p>
      )}
      {job.message && <p class="quiet">{job.message}</p>}
      <Failures failures={job.failures.length ? job.failures : (cost.data?.failures ?? [])} />
      <Trouble error={error ?? cost.error} />
      <p class="actions">
        {mayStart && (
          <button class="main" disabled={isBusy || cost.isLoading} onClick={act("POST", "/start")}>
            {job.state === "ready" ? "Build" : job.state === "stopped" ? "Resume" : "Try again"}
          </button>
        )}
        {isActive(job) ? (
          <button onClick={act("POST", "/cancel")}>Cancel</button>
        ) : (
          <button onClick={act("DELETE", "")}>
            {job.state === "done" ? "Dismiss" : "Discard"}
          </button>
        )}
      </p>
    </article>
  );
}

function costWords({
  chunks,
  calls,
  cost,
  input_tokens,
  output_tokens,
  rough,
  unchanged,
}: Cost): string {
  const known = unchanged ? ` Already in the graph: ${count(unchanged, "document")}.` : "";
  if (!calls) return `No model call is needed.${known}`;
  const dollars =
    cost === null
      ? "The model's price is not known."
      : !cost
        ? "It costs nothing."
        : cost < 0.01
          ? "It costs less than $0.01."
          : `It costs about $${cost.toFixed(2)}.`;
  return `${count(chunks, "passage")} to read: ${rough ? "roughly " : ""}${count(calls, "model call")} and ${count(input_tokens + output_tokens, "token")}. ${dollars}${known}`;
}

function Failures({ failures }: { failures: Setback[] }) {
  const lines = [
    ...new Set(failures.map(({ document, reason }) => `${fileName(document)}: ${reason}`)),
  ];
  return lines.length ? (
    <ul class="trouble">
      {lines.map((line) => (
        <li key={line}>{line}</li>
      ))}
    </ul>
  ) : null;
}
