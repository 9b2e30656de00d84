import { useEffect, useRef, useState } from "preact/hooks";
import { Drawing } from "./Drawing";
import { SourceLink, placeAddress } from "./facts";
import { Empty, Link, Trouble, Waiting } from "./parts";
import { events, send } from "./server";
import { address, useLoad, useSetting } from "./state";
import type { Citation, Overview } from "./types";

interface Turn {
  question: string;
  answer: string;
  citations?: Citation[];
  truncated?: boolean;
  error?: Error;
}
interface Event {
  text?: string;
  citations?: Citation[];
  truncated?: boolean;
  error?: { message: string };
}

/** The conversation is held above the screen, so that it outlasts a visit to a source. */
export function useConversation() {
  const [turns, setTurns] = useState<Turn[]>([]);
  const [isBusy, setBusy] = useState(false);
  const ask = async (question: string) => {
    const history = turns
      .filter((turn) => !turn.error)
      .slice(-10)
      .flatMap((turn) => [
        { role: "user", content: turn.question },
        { role: "assistant", content: turn.answer },
      ]);
    let turn: Turn = { question, answer: "" };
    const show = (more: Partial<Turn>) => setTurns([...turns, (turn = { ...turn, ...more })]);
    setBusy(true);
    show({});
    try {
      for await (const { text, error, citations, truncated } of events<Event>(
        await send("POST", "answers", { question, history }),
      )) {
        if (error) throw new Error(error.message);
        show({ answer: turn.answer + (text ?? ""), citations, truncated });
      }
    } catch (error) {
      show({ error: error as Error });
    }
    setBusy(false);
  };
  return { turns, isBusy, ask, clear: () => setTurns([]) };
}

export function Ask({
  conversation: { turns, isBusy, ask, clear },
  overview,
}: {
  conversation: ReturnType<typeof useConversation>;
  overview: Overview;
}) {
  const { source } = useSetting();
  const [text, setText] = useState("");
  const form = useRef<HTMLFormElement>(null);
  const common = useLoad(() => source.entities(""), []);
  useEffect(() => form.current?.querySelector("input")?.focus(), []);
  useEffect(() => {
    if (turns.length) [...document.querySelectorAll(".turn")].at(-1)?.scrollIntoView();
  }, [turns.length]);
  if (!overview.counts.documents)
    return (
      <Empty title="There is nothing to ask about yet">
        <p>Answers come from your documents alone.</p>
        <Link to={address("documents")} kind="button main">
          Add documents
        </Link>
      </Empty>
    );

  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    if (!text.trim() || isBusy) return;
    setText("");
    void ask(text);
  };
  return (
    <div class="sheet ask">
      <div class="split">
        <h1>Ask</h1>
        {turns.length > 0 && (
          <button disabled={isBusy} onClick={clear}>
            New conversation
          </button>
        )}
      </div>
      {!turns.length && (
        <>
          <p class="quiet">
            Answers come from your documents alone. Each citation opens at its sentence.
          </p>
          <p class="actions">
            {common.data?.items.slice(0, 3).map(({ id, name }) => (
              <button key={id} onClick={() => void ask(`What is known about ${name}?`)}>
                What is known about {name}?
              </button>
            ))}
          </p>
        </>
      )}
      <div aria-live="polite" aria-busy={isBusy}>
        {turns.map((turn, at) => (
          <Exchange key={at} turn={turn} />
        ))}
      </div>
      <form ref={form} onSubmit={submit}>
        <input
          aria-label="Question"
          placeholder={turns.length ? "Ask a follow-up" : "Ask a question"}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button class="main" disabled={isBusy}>
          Ask
        </button>
      </form>
    </div>
  );
}

function Exchange({
  turn: { question, answer, citations = [], truncated, error },
}: {
  turn: Turn;
}) {
  const { source } = useSetting();
  const edges = [
    ...new Map(citations.flatMap(({ edge }) => (edge ? [[edge[1], edge] as const] : []))).values(),
  ];
  const facts = useLoad(() => Promise.all(edges.map((edge) => source.fact(...edge))), [edges]);
  return (
    <article class="turn card">
      <h2>{question}</h2>
      {!answer && !error && <Waiting>Reading the sources…</Waiting>}
      <p class="answer" dir="auto">
        {answer.split(/(\[\d+\])/).map((part) => {
          const cited = citations.find(({ number, text }) => text && part === `[${number}]`);
          return cited ? (
            <Link to={placeAddress(cited)} kind="cite" label={`Source ${cited.number}`}>
              {cited.number}
            </Link>
          ) : (
            part
          );
        })}
      </p>
      <Trouble error={error} />
      {truncated && <p class="reason doubted">The answer was cut short.</p>}
      {citations.some((one) => one.inferred) && (
        <p class="quiet">These sources were matched to the answer by its words.</p>
      )}
      {citations.length > 0 && (
        <div class="grounds">
          <ol class="rows">
            {citations.map((one) => (
              <li key={one.number}>
                <figure>
                  <blockquote>
                    <span class="cite">{one.number}</span> {one.text || one.fact}
                  </blockquote>
                  <figcaption>
                    {one.text && <SourceLink place={one} title={one.title} />}{" "}
                    {one.disputed && <span class="badge disputed">disputed</span>}
                  </figcaption>
                </figure>
                {one.doubts.map((doubt) => (
                  <p class="reason doubted">Doubted: {doubt}</p>
                ))}
              </li>
            ))}
          </ol>
          {Boolean(facts.data?.length) && <Drawing facts={facts.data!} />}
        </div>
      )}
    </article>
  );
}
