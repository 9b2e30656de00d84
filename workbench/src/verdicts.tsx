import { useState } from "preact/hooks";
import { Trouble } from "./parts";
import { post, send } from "./server";
import { useAction, useSetting } from "./state";
import type { Claim, Fact, Pair } from "./types";
import { relationWords } from "./words";

export type Subject = { fact: Fact } | { claim: Claim } | { pair: Pair };

function request(subject: Subject, isYes: boolean, more: object): [string, object, string] {
  if ("pair" in subject) {
    const { entity: name, into: other } = subject.pair;
    return [
      "merges",
      { verdict: isYes ? "merge" : "never", name, other },
      `${isYes ? "Merged" : "Kept apart"}: ${name} and ${other}`,
    ];
  }
  const [names, ends] =
    "fact" in subject
      ? [
          [subject.fact.source_name, subject.fact.target_name],
          {
            source: subject.fact.source,
            target: subject.fact.target,
            properties: subject.fact.event,
          },
        ]
      : [
          [subject.claim.source, subject.claim.target],
          {
            source: subject.claim.source_id ?? subject.claim.source,
            target: subject.claim.target_id ?? subject.claim.target,
          },
        ];
  const { type } = "fact" in subject ? subject.fact : subject.claim;
  const said = `${isYes ? "Accepted" : "Rejected"}: ${names[0]} ${relationWords(type)} ${names[1]}`;
  return ["verdicts", { verdict: isYes ? "accept" : "reject", type, ...ends, ...more }, said];
}

/** Gives verdicts, and remembers them for undoing. `banner` says what the last one was. */
export function useVerdicts() {
  const { changed } = useSetting();
  const [run, error, isBusy] = useAction();
  const [done, setDone] = useState<{ undo: string; said: string; subject: Subject }[]>([]);
  const last = done.at(-1);
  const judge = (subject: Subject, isYes: boolean, more = {}) =>
    run(async () => {
      const [path, body, said] = request(subject, isYes, more);
      setDone([...done, { ...(await post<{ undo: string }>(path, body)), said, subject }]);
      changed();
    });
  const undo = () =>
    last &&
    run(async () => {
      await send("POST", `undo/${last.undo}`);
      setDone(done.slice(0, -1));
      changed();
    });
  const banner = (
    <div role="status">
      <Trouble error={error} />
      {last && (
        <p class="done">
          <span>{last.said}</span> <button onClick={undo}>Undo</button>
        </p>
      )}
    </div>
  );
  return { judge, undo, banner, isBusy, settled: done.map((one) => one.subject) };
}
