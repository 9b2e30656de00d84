import type { ComponentChildren } from "preact";
import { go } from "./state";

interface Holding {
  children?: ComponentChildren;
}

/** In a notebook's frame a plain link to a fragment would load the notebook itself. */
export function Link({
  to,
  children,
  kind,
  isCurrent,
  label,
}: Holding & { to: string; kind?: string; isCurrent?: boolean; label?: string }) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a
      href={to}
      onClick={follow}
      class={kind}
      aria-current={isCurrent ? "page" : undefined}
      aria-label={label}
    >
      {children}
    </a>
  );
}

export const Trouble = ({ error }: { error?: Error }) =>
  error ? (
    <p class="trouble" role="alert">
      {error.message}
    </p>
  ) : null;

export const Waiting = ({ children = "Loading…" }: Holding) => (
  <p class="quiet waiting" role="status">
    {children}
  </p>
);

export function Empty({ title, children }: Holding & { title: string }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Pager({
  offset,
  size,
  total,
  turn,
}: {
  offset: number;
  size: number;
  total: number;
  turn: (offset: number) => void;
}) {
  if (total <= size && !offset) return null;
  return (
    <div class="pager">
      <span>
        {(offset + 1).toLocaleString("en")}–{Math.min(total, offset + size).toLocaleString("en")} of{" "}
        {total.toLocaleString("en")}
      </span>
      <button disabled={!offset} onClick={() => turn(Math.max(0, offset - size))}>
        Previous
      </button>
      <button disabled={offset + size >= total} onClick={() => turn(offset + size)}>
        Next
      </button>
    </div>
  );
}

export function Tabs({
  label,
  tabs,
  current,
  to,
}: {
  label: string;
  tabs: [string, string, number?][];
  current: string;
  to: (tab: string) => string;
}) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(([tab, name, number]) => (
        <Link key={tab} to={to(tab)} isCurrent={tab === current}>
          {name} {number !== undefined && <span class="count">{number.toLocaleString("en")}</span>}
        </Link>
      ))}
    </nav>
  );
}
