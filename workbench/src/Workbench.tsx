import { useEffect, useState } from "preact/hooks";
import { Ask, useConversation } from "./Ask";
import { Documents } from "./Documents";
import { Explore } from "./Explore";
import { Reading } from "./Reading";
import { Review } from "./Review";
import { Link, Trouble, Waiting } from "./parts";
import { Refusal, get, keepToken, served, takeToken } from "./server";
import { Settings, address, useLoad, useRoute } from "./state";
import type { Overview } from "./types";
import { count } from "./words";

const SCREENS = { documents: "Documents", ask: "Ask", explore: "Explore", review: "Review" };

export function Workbench() {
  const [screen, values] = useRoute();
  const [version, setVersion] = useState(0);
  const changed = () => setVersion((now) => now + 1);
  const conversation = useConversation();
  const { data, error } = useLoad(() => get<Overview>("overview"), [version, conversation.isBusy]);
  const [current, name] = Object.entries(SCREENS).find(([one]) => one === screen) ?? [
    "documents",
    SCREENS.documents,
  ];
  useEffect(() => {
    if (takeToken()) changed();
    document.title = `${name} · kg`;
    if (screen !== "ask" && screen !== "document") scrollTo(0, 0);
  }, [screen]);

  const tokens = data ? data.spent.input_tokens + data.spent.output_tokens : 0;
  return (
    <Settings.Provider
      value={{ source: served, isServed: true, mayChange: !data?.read_only, version, changed }}
    >
      <header>
        <span class="brand">kg</span>
        <nav aria-label="Screens">
          {Object.entries(SCREENS).map(([one, label]) => (
            <Link key={one} to={address(one)} isCurrent={one === current}>
              {label}
            </Link>
          ))}
        </nav>
        <span class="about">
          {[
            data?.namespace !== "default" && data?.namespace,
            data?.read_only && "read-only",
            tokens > 0 && `${count(tokens, "token")} used`,
            data?.spent.cost && `$${data.spent.cost.toFixed(2)}`,
          ]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </header>
      <main>
        {error instanceof Refusal && error.status === 401 ? (
          <SignIn done={changed} isWrong={version > 0} />
        ) : !data ? (
          <div class="sheet">{error ? <Trouble error={error} /> : <Waiting />}</div>
        ) : screen === "ask" ? (
          <Ask conversation={conversation} overview={data} />
        ) : screen === "explore" ? (
          <Explore values={values} />
        ) : screen === "review" ? (
          <Review values={values} />
        ) : screen === "document" ? (
          <Reading key={values.id} values={values} />
        ) : (
          <Documents values={values} overview={data} />
        )}
      </main>
    </Settings.Provider>
  );
}

function SignIn({ done, isWrong }: { done: () => void; isWrong: boolean }) {
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    keepToken(
      (event.target as HTMLFormElement).querySelector("input")!.value.replace(/[^!-~]/g, ""),
    );
    done();
  };
  return (
    <form class="empty" onSubmit={submit}>
      <h1>Enter the token</h1>
      <p>
        Open the link that <code>kg serve</code> printed, or enter its <code>KG_TOKEN</code>.
      </p>
      <p class="actions">
        <input type="password" aria-label="Token" autocomplete="off" />{" "}
        <button class="main">Open</button>
      </p>
      {isWrong && <Trouble error={new Error("The server does not know that token.")} />}
    </form>
  );
}
