// The shapes in kg_llamaindex/results.py and kg_llamaindex/web, as far as they are shown.

export interface Page<T> {
  items: T[];
  total: number;
}

export interface Entity {
  id: string;
  name: string;
  type: string | null;
  aliases: string[];
  properties: Record<string, unknown>;
  chunks: number;
}

export interface Place {
  document: string;
  start: number;
  end: number;
  page: number | null;
}

export interface Evidence extends Place {
  text: string;
  context_before: string;
  context_after: string;
  grounded: boolean;
  by?: string | null;
}

export interface Period {
  from: string | null;
  to: string | null;
  inferred?: boolean;
  ended?: boolean;
}

export interface Fact {
  id: string;
  type: string;
  source: string;
  source_name: string;
  source_type: string | null;
  target: string;
  target_name: string;
  target_type: string | null;
  status: "stated" | "doubted" | "confirmed";
  status_reason: string | null;
  properties: Record<string, unknown>;
  event: Record<string, unknown>;
  sources: number;
  evidence: Evidence[];
  periods: Period[];
  disputed: boolean;
  denials: Evidence[];
  disagreements: Record<string, unknown[]>;
}

export interface Facts extends Page<Fact> {
  relations: Record<string, number>;
}

export interface Claim {
  document: string;
  type: string;
  source: string;
  source_id: string | null;
  source_type: string | null;
  target: string;
  target_id: string | null;
  target_type: string | null;
  code: string;
  reason: string;
  quote: string | null;
  rule: string | null;
}

export interface DocumentName {
  id: string;
  title: string;
}

export interface DocumentCard extends DocumentName {
  chunks: number;
  facts: number;
  rejected: number;
  failures: string[];
}

export interface Mark {
  start: number | null;
  end: number | null;
  fact: Fact | null;
  claim: Claim | null;
}

export interface DocumentText extends DocumentCard {
  text: string;
  start: number;
  length: number;
  pages: [number, number][];
  marks: Mark[];
}

export interface Setback {
  document: string;
  reason: string;
}

export interface Job {
  id: string;
  files: string[];
  state: "ready" | "queued" | "running" | "stopped" | "failed" | "done";
  message: string;
  chunks: number;
  chunks_done: number;
  facts: number;
  failures: Setback[];
}

export interface Cost {
  chunks: number;
  calls: number;
  unchanged: number;
  input_tokens: number;
  output_tokens: number;
  cost: number | null;
  rough: boolean;
  failures: Setback[];
}

export interface Citation extends Place {
  number: number;
  text: string;
  title: string;
  fact: string | null;
  doubts: string[];
  disputed: boolean;
  inferred: boolean;
  edge: [string, string] | null;
}

export interface Pair {
  entity: string;
  into: string;
  reason: string;
}

export interface Overview {
  namespace: string;
  read_only: boolean;
  counts: { documents: number; entities: number; edges: number };
  spent: { input_tokens: number; output_tokens: number; cost: number | null };
}

export interface Sifting {
  entity?: string;
  document?: string;
  relation?: string;
  status?: string;
  at?: string;
  dated?: boolean;
}

export interface Window {
  offset: number;
  limit: number;
}

/** What the explorer reads: from a server, or from the data inside one file. */
export interface Source {
  entities(text: string): Promise<Page<Entity>>;
  entity(name: string): Promise<Entity>;
  facts(how: Sifting, window: Window): Promise<Facts>;
  fact(source: string, id: string): Promise<Fact>;
  rejected(entity: string | undefined, window: Window): Promise<Page<Claim>>;
  documents(how: { q?: string; entity?: string }, window: Window): Promise<Page<DocumentName>>;
  paths(source: string, target: string): Promise<Fact[][]>;
}
