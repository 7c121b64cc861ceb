import type { SpanFragment } from '@/api/generated';

// The API types these as JSON, since they depend on the span's kind. docs/runs.md lists them.

export interface Attributes {
  provider?: string;
  modelID?: string;
  responseModel?: string;
  scripted?: boolean;
  route?: string;
  rule?: string;
  parameters?: Record<string, unknown>;
  firstTokenMs?: number;
  cacheHit?: boolean;
  cachedInputTokens?: number;
  reasoningTokens?: number;
  finishReason?: string;

  rawArguments?: string;
  repairs?: string[];
  readOnly?: boolean;
  idempotent?: boolean;
  recorded?: boolean;

  index?: number;
  skills?: { skill: string; version: number; reason: string; detail?: string; refused?: string }[];
}

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  text?: string;
  images?: string[];
  toolCalls?: { id: string; name: string; arguments: string }[];
  toolName?: string;
  isError?: boolean;
  reasoning?: { text?: string };
}

export interface ModelInput {
  messages?: Message[];
  history?: number;
  summary?: boolean;
  tools?: string[];
  schema?: unknown;
}

export function attributesOf(span: SpanFragment): Attributes {
  return span.attributes ?? {};
}

export function anyScripted(spans: Iterable<SpanFragment>): boolean {
  return [...spans].some((span) => attributesOf(span).scripted);
}

export function spanName(span: SpanFragment): string {
  const { index } = attributesOf(span);
  return span.type === 'round' && index !== undefined ? `#${index}` : span.name;
}

const leftOut = {
  parentID: null,
  type: '',
  name: '',
  copied: false,
  endedAt: null,
  attributes: {},
  inputTokens: 0,
  outputTokens: 0,
  cost: 0,
  error: null,
};

/** The spans of a run's `spanOutline`, with the fields that it leaves out. */
export function readOutline(outline: unknown): SpanFragment[] {
  return (outline as Omit<SpanFragment, keyof typeof leftOut>[]).map((span) => ({ ...leftOut, ...span }));
}
