import type { Source } from "./types";

const KEY = `kg token ${location.pathname}`;

export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function keepToken(token: string) {
  sessionStorage.setItem(KEY, token);
}

/** Move a token out of the link that opened the page, so that no bookmark or history keeps it. */
export function takeToken(): boolean {
  const given = /^#token=(.+)/.exec(location.hash)?.[1];
  if (given) {
    keepToken(decodeURIComponent(given));
    history.replaceState(null, "", location.pathname);
  }
  return Boolean(given);
}

export function query(values: object): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== "");
  return new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
}

export async function send(method: string, path: string, body?: object): Promise<Response> {
  const isForm = body instanceof FormData;
  const headers: Record<string, string> = {
    Authorization: `Bearer ${sessionStorage.getItem(KEY) ?? ""}`,
  };
  if (body && !isForm) headers["Content-Type"] = "application/json";
  const response = await fetch(`api/${path}`, {
    method,
    headers,
    body: isForm ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Refusal("The server does not answer. Start it again with kg serve.", 0);
  });
  if (response.ok) return response;
  const said = (await response.json().catch(() => null)) as { error: { message: string } } | null;
  throw new Refusal(said?.error.message ?? "The server failed. See its log.", response.status);
}

export async function get<T>(path: string, values: object = {}): Promise<T> {
  return (await send("GET", `${path}?${query(values)}`)).json() as Promise<T>;
}

export async function post<T>(path: string, body?: object): Promise<T> {
  return (await send("POST", path, body)).json() as Promise<T>;
}

/** Yield the data of each server-sent event. The browser's EventSource cannot send a token. */
export async function* events<T>(response: Response): AsyncGenerator<T> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let held = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const whole = (held + part.value).split("\n\n");
    held = whole.pop() ?? "";
    for (const event of whole) yield JSON.parse(event.slice("data: ".length)) as T;
  }
}

export const served: Source = {
  entities: (q) => get("entities", { q, limit: 8 }),
  entity: (name) => get("entity", { name }),
  facts: (how, window) => get("facts", { ...how, ...window }),
  fact: (source, id) => get("fact", { source, id }),
  rejected: (entity, window) => get("rejected", { entity, ...window }),
  documents: (how, window) => get("documents", { ...how, ...window }),
  paths: (source, target) => get("paths", { source, target }),
};
