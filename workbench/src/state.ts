import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { query } from "./server";
import type { Source } from "./types";

/** `version` goes up with each change to the graph, so that whatever is shown is read again. */
export interface Setting {
  source: Source;
  isServed: boolean;
  mayChange: boolean;
  version: number;
  changed: () => void;
}

export const Settings = createContext<Setting>(null as unknown as Setting);
export const useSetting = () => useContext(Settings);

export type Values = Record<string, string | undefined>;

export const address = (screen: string, values: object = {}) =>
  `#/${screen}?${query(values)}`.replace(/\?$/, "");

export function go(to: string) {
  location.hash = to;
}

export function useRoute(): [string, Values] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [screen = "", values] = hash.replace(/^#\/?/, "").split("?");
  return [screen, Object.fromEntries(new URLSearchParams(values))];
}

export interface Loaded<T> {
  data?: T;
  error?: Error;
  isLoading: boolean;
}

/** Load again when `needs` change. The earlier data stays meanwhile, so that nothing flickers. */
export function useLoad<T>(load: () => Promise<T>, needs: unknown[]): Loaded<T> {
  const key = JSON.stringify(needs);
  const [state, setState] = useState<{ key?: string; data?: T; error?: Error }>({});
  const latest = useRef(key);
  latest.current = key;
  useEffect(() => {
    load().then(
      (data) => latest.current === key && setState({ key, data }),
      (error: Error) => latest.current === key && setState({ key, error }),
    );
  }, [key]);
  return {
    data: state.data,
    error: state.key === key ? state.error : undefined,
    isLoading: state.key !== key,
  };
}

/** Run one change at a time, and keep its error for showing. */
export function useAction(): [(work: () => Promise<unknown>) => void, Error | undefined, boolean] {
  const [error, setError] = useState<Error>();
  const [isBusy, setBusy] = useState(false);
  const running = useRef(false);
  const run = (work: () => Promise<unknown>) => {
    if (running.current) return;
    setBusy((running.current = true));
    setError(undefined);
    void work()
      .catch(setError)
      .finally(() => setBusy((running.current = false)));
  };
  return [run, error, isBusy];
}
